// SPDX-License-Identifier: BSL-1.0

#include "setting_changes.hpp"

#include <spillway/detail/text.hpp>

#include <optional>

namespace spillway::detail {
namespace {

std::string setting_text(std::size_t count)
{
    return std::to_string(count);
}

std::string setting_text(duration time)
{
    return time == duration::max() ? "none" : rounded_text(time);
}

std::string setting_text(const std::string& name)
{
    return name;
}

std::string setting_text(growth_order growth)
{
    return growth_name(growth);
}

template <class Value>
std::string setting_text(const std::optional<Value>& limit)
{
    return limit ? setting_text(*limit) : "none";
}

} // namespace

std::string setting_changes(const pool_snapshot& before, const pool_snapshot& now)
{
    std::string text;
    const auto compare = [&](const char* name, const auto& was, const auto& is) {
        if (was != is)
            text += (text.empty() ? "" : ", ") + std::string(name) + ' ' + setting_text(was) +
                    " to " + setting_text(is);
    };
    compare("core_threads", before.stats.core_threads, now.stats.core_threads);
    compare("max_threads", before.stats.max_threads, now.stats.max_threads);
    compare("reserved_threads", before.stats.reserved_threads, now.stats.reserved_threads);
    compare("growth", before.settings.growth, now.settings.growth);
    compare("keep_alive", before.settings.keep_alive, now.settings.keep_alive);
    compare("queue", before.settings.capacity, now.settings.capacity);
    compare("max_wait", before.stats.max_wait, now.stats.max_wait);
    compare("when_full", before.settings.when_full, now.settings.when_full);
    compare("wait_limit", before.settings.wait_limit, now.settings.wait_limit);
    compare("max_queue_time", before.settings.max_queue_time, now.settings.max_queue_time);
    compare("permits", before.settings.permits, now.settings.permits);
    compare("max_waiting", before.settings.max_waiting, now.settings.max_waiting);
    return text;
}

const char* growth_name(growth_order growth) noexcept
{
    switch (growth) {
    case growth_order::queue_first: return "queue_first";
    case growth_order::threads_first: return "threads_first";
    case growth_order::adaptive: break;
    }
    return "adaptive";
}

} // namespace spillway::detail
