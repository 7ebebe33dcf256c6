// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/stats.hpp>

#include <array>
#include <chrono>
#include <cstdint>

namespace spillway::detail {

/// Time since the Unix epoch.
using moment = std::chrono::milliseconds;

/// What one pool did over a stretch of time. A figure that cannot be known is NaN.
struct sample
{
    /// Levels come first, and a longer stretch has their peaks. Rates start at `ran`.
    enum field : unsigned char {
        threads,
        active,
        limit,
        max_threads,
        queued,
        waiting,
        capacity,
        max_wait,
        alerts,
        p99_bucket,
        ran,
        refused,
        overran,
        spilled,
        caller_ran,
        io_handlers,
        mean_wait,
    };
    static constexpr std::array names{
        "threads",  "active",   "limit",      "max_threads", "queued",   "waiting",
        "capacity", "max_wait", "alerts",     "p99_bucket",  "ran",      "refused",
        "overran",  "spilled",  "caller_ran", "io_handlers", "mean_wait"};
    static_assert(names.size() == mean_wait + 1);

    moment end{};
    std::chrono::milliseconds length{}; ///< Zero for a pool's first, which has no rates.
    std::uint64_t timed_waits = 0;      ///< The weight of `mean_wait`.
    std::array<float, names.size()> figures{};
};

/// Tasks that were rejected, dropped or expired before they started. `expired` has others too.
std::uint64_t refused_in(const pool_stats& stats) noexcept;

sample sample_between(const pool_stats& before, moment start, const pool_stats& now, moment end);

/// Makes `earlier` cover the stretch that follows it too.
void extend(sample& earlier, const sample& later) noexcept;

} // namespace spillway::detail
