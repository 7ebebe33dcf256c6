// SPDX-License-Identifier: BSL-1.0
#pragma once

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
    return stats.rejected + stats.dropped + stats.expired;
}

inline std::string queue_text(const pool_stats& stats)
{
    return "queued " + std::to_string(stats.queued) +
           (stats.capacity ? '/' + std::to_string(*stats.capacity) : "");
}

} // namespace spillway::detail
