// SPDX-License-Identifier: BSL-1.0
//
// Calls that have a priority, a tenant, a label, a key or a deadline: from a `with` round each
// producer (the setting `within`), or from the call itself (the setting `call`).
#include "backlog.hpp"
#include "spillway_peer.hpp"

namespace bench {
namespace {

// Makes the option afresh for each use, as a server does from each request.
class option_maker
{
public:
    option_maker(const std::string& name, std::size_t distinct) : distinct_(distinct)
    {
        const std::map<std::string, kind> kinds{
            {"priority", kind::priority}, {"priorities", kind::priorities},
            {"tenant", kind::tenant},     {"key", kind::key},
            {"label", kind::label},       {"deadline", kind::deadline}};
        require(kinds.contains(name), "no such option: " + name);
        kind_ = kinds.at(name);
    }

    // Priorities, tenants, labels, keys and deadlines take turns. The prime keeps deadlines out of
    // order.
    spillway::call_options operator()(std::size_t turn) const
    {
        switch (kind_) {
        case kind::priority: return spillway::priority::high;
        case kind::priorities: return spillway::priorities[turn % spillway::priorities.size()];
        case kind::tenant: return spillway::tenant(std::to_string(turn % distinct_));
        case kind::label: return spillway::label(std::to_string(turn % distinct_));
        case kind::key: return spillway::in_order(turn % distinct_);
        case kind::deadline: break;
        }
        return spillway::deadline(1min + std::chrono::milliseconds(turn * 7919 % distinct_));
    }

    // For the first turn. A task cannot see its key.
    bool is_in_force() const
    {
        switch (kind_) {
        case kind::priority: return spillway::current_priority() == spillway::priority::high;
        case kind::priorities: return spillway::current_priority() == spillway::priorities.front();
        case kind::tenant: return !spillway::current_tenant().empty();
        case kind::label: return !spillway::current_label().empty();
        case kind::key: return true;
        case kind::deadline: break;
        }
        return spillway::time_left().has_value();
    }

private:
    enum class kind { priority, priorities, tenant, label, key, deadline };

    kind kind_;
    std::size_t distinct_;
};

bool run_within(const settings& s, spillway_peer& peer)
{
    const option_maker option(s.within, s.distinct);
    const auto probe = [&] { return peer.pool->submit([&] { return option.is_in_force(); }); };
    require(spillway::with(option(0), probe).get(), "the option did not reach the task");

    std::atomic<std::size_t> producers = 0;
    const auto as_next_producer = [&](auto body) {
        return spillway::with(option(producers++), std::move(body));
    };
    const auto repeat = [&](auto call) {
        flood_by(s, [&](std::size_t n) {
            as_next_producer([&] {
                while (n-- > 0)
                    call();
            });
        });
    };
    if (s.workload == "try_flood")
        repeat([&] { peer.try_until_taken(empty_task<>{}); });
    else if (s.workload == "submit")
        repeat([&] { tally::add(peer.submit().get()); });
    else if (s.workload == "async_submit")
        await_calls(s, [&] { return peer.async_submit(); }, as_next_producer);
    else
        return false;
    return true;
}

void submitted_backlog(const settings& s, spillway_peer& peer, const option_maker& option)
{
    std::vector<decltype(peer.submit())> futures;
    futures.reserve(s.items);
    const auto fill = [&] {
        for (std::size_t i = 0; i < s.items; ++i)
            futures.push_back(peer.pool->submit(option(i), one));
    };
    pile_up(s, peer, fill, [&] {
        peer.pool->wait_idle();
        for (auto& future : futures)
            tally::add(future.get());
        tally::wait_for(s.items);
    });
}

bool run_for_each_call(const settings& s, spillway_peer& peer)
{
    const option_maker option(s.call, s.distinct);
    spillway::pool& pool = *peer.pool;
    require(pool.submit(option(0), [&] { return option.is_in_force(); }).get(),
            "the option did not reach the task");

    const auto repeat = [&](auto call) {
        flood_by(s, [&](std::size_t n) {
            while (n-- > 0)
                call(option(n));
        });
    };
    std::size_t calls = 0;
    if (s.workload == "try_flood")
        repeat([&](const auto& call) { peer.try_until_taken(call, empty_task<>{}); });
    else if (s.workload == "submit")
        repeat([&](const auto& call) { tally::add(pool.submit(call, one).get()); });
    else if (s.workload == "async_submit")
        await_calls(s,
                    [&] { return pool.async_submit(option(calls++), one, asio::use_awaitable); });
    else if (s.workload == "backlog")
        submitted_backlog(s, peer, option);
    else
        return false;
    return true;
}

} // namespace

bool run_call_options(const settings& s, spillway_peer& peer)
{
    if (s.within.empty() && s.call.empty())
        return false;
    require(s.within.empty() || s.call.empty(), "give within or call, not both");
    require(s.call.empty() ? run_within(s, peer) : run_for_each_call(s, peer),
            s.workload + " cannot take that option");
    return true;
}

} // namespace bench
