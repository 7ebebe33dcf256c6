// SPDX-License-Identifier: BSL-1.0

#include <spillway/detail/text.hpp>
#include <spillway/pool.hpp>
#include <spillway/prometheus.hpp>
#include <spillway/registry.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/nowide/utf/convert.hpp>

#include <algorithm>
#include <atomic>
#include <optional>
#include <unordered_map>

namespace spillway {
namespace {

// A service, so that the name and the id live exactly as long as their pool.
class published_name : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit published_name(boost::asio::execution_context& owner) : service(owner) {}

    static published_name& of(boost::asio::execution_context& owner)
    {
        return boost::asio::use_service<published_name>(owner);
    }

    std::optional<std::string> text;
    const std::uint64_t pool_id = ++last_pool_id;

private:
    void shutdown() override {}

    static inline constinit std::atomic<std::uint64_t> last_pool_id{0};
};

published_settings to_publish(const options& all)
{
    published_settings part{.capacity = all.queue.capacity(),
                            .wait_limit = all.queue.when_full().wait_limit(),
                            .max_queue_time = all.max_queue_time,
                            .keep_alive = all.keep_alive,
                            .growth = all.growth,
                            .permits = all.permits,
                            .max_waiting = all.max_waiting};
    if (part.capacity)
        part.when_full = all.queue.when_full().name();
    return part;
}

// Prometheus refuses a whole scrape for one label that is not UTF-8.
std::string printable(const std::string& name)
{
    using boost::nowide::utf::convert_string;
    std::u32string text = convert_string<char32_t>(name.data(), name.data() + name.size());
    std::ranges::replace_if(
        text, [](char32_t c) { return (c < U' ' && c != U'\t' && c != U'\n') || c == U'\x7f'; },
        U'\uFFFD');
    return convert_string<char>(text.data(), text.data() + text.size());
}

// Tenants and labels come and go, so a suffix for names that look alike could pass from one to
// another.
std::string escaped(std::string_view name)
{
    return detail::printable(boost::replace_all_copy(std::string(name), "\\", "\\\\"));
}

void escape_names(pool_stats& stats)
{
    for (tenant_stats& each : stats.busiest_tenants)
        each.name = escaped(each.name);
    for (label_stats& each : stats.by_label)
        each.name = escaped(each.name);
    for (task_summary& each : stats.oldest_tasks) {
        each.label = escaped(each.label);
        each.tenant = escaped(each.tenant);
    }
}

class names_in_use
{
public:
    std::string claim(const std::string& wanted)
    {
        auto [entry, is_free] = last_suffix_.try_emplace(wanted, 1);
        std::size_t& suffix = entry->second;
        std::string name = wanted;
        while (!is_free) {
            name = wanted + '#' + std::to_string(++suffix);
            is_free = last_suffix_.try_emplace(name, 1).second;
        }
        return name;
    }

private:
    std::unordered_map<std::string, std::size_t> last_suffix_;
};

} // namespace

bool pool_snapshot::uses_priorities() const noexcept
{
    return std::ranges::any_of(priorities, [this](priority rank) {
        const priority_stats& part = stats.by_priority[rank];
        return rank != priority::normal && part.queued + part.refused + part.queue_wait.count() > 0;
    });
}

std::vector<pool_snapshot> snapshot_pools()
{
    // Names are given out oldest pool first, so each pool that has one is visited before any that
    // has none. The registry admits one visitor at a time, which guards the names too.
    names_in_use names;
    std::vector<pool_snapshot> pools;
    for_each_pool([&](pool& member) {
        published_name& name = published_name::of(member);
        name.text = names.claim(name.text ? *name.text : printable(member.name()));
        pools.push_back({*name.text, member.stats(), to_publish(member.settings()), name.pool_id});
    });
    for (pool_snapshot& member : pools)
        escape_names(member.stats);
    return pools;
}

} // namespace spillway
