// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/text.hpp>
#include <spillway/stats.hpp>

#include <cstdint>
#include <string>

// What alerts and status lines both read from a snapshot.

namespace spillway::detail {

/// A counter that fell belongs to a new pool, which has taken the old one's address and name.
inline std::uint64_t increase(std::uint64_t before, std::uint64_t after) noexcept
{
    return after < before ? after : after - before;
}

inline std::uint64_t refusals_in(const pool_stats& stats) noexcept
{
    return stats.rejected + stats.dropped + stats.expired - stats.timed_out;
}

/// Whether adaptive growth keeps the pool under `max_threads`.
inline bool has_lower_limit(const pool_stats& stats) noexcept
{
    return stats.thread_limit > 0 && stats.thread_limit < stats.max_threads;
}

inline std::string queue_text(const pool_stats& stats)
{
    return "queued " + std::to_string(stats.queued) +
           (stats.capacity ? '/' + std::to_string(*stats.capacity) : "") +
           (stats.max_wait ? " (max wait " + rounded_text(*stats.max_wait) + ')' : "");
}

} // namespace spillway::detail
