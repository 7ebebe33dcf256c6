// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_reading.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace spillway::detail {

/// Lowers a limit that goes unused, slowly, so that the next burst meets no cold start.
class limit_decay
{
public:
    time_point next_review() const noexcept { return period_end_; }

    /// Returns what is left of the limit.
    std::size_t review(const load_reading& before, const load_reading& now,
                       std::size_t limit) noexcept
    {
        const auto whole = static_cast<double>(limit);
        const auto busy = static_cast<double>(now.busy);
        const bool was_short = now.turned_away > before.turned_away;
        peak_ = std::max(peak_, was_short ? whole : busy + static_cast<double>(now.backlog));
        busy_sum_ += busy;
        ++readings_;
        if (now.time < period_end_)
            return limit;

        const bool is_first = period_end_ == time_point();
        const double mean = busy_sum_ / readings_;
        const double needed = peak_ + (peak_ - mean);   // the next peak may be higher
        const bool has_bursts = mean <= steady * peak_; // a fixed number of callers has none
        *this = {};
        period_end_ = later(now.time, period);
        if (is_first || needed >= worth_keeping * whole)
            return limit;
        return static_cast<std::size_t>(has_bursts ? std::max(needed, kept * whole) : needed);
    }

private:
    static constexpr duration period = std::chrono::seconds(5);
    static constexpr double steady = 0.95;
    static constexpr double kept = 0.8;
    static constexpr double worth_keeping = 0.9;

    time_point period_end_{};
    double peak_ = 0;
    double busy_sum_ = 0;
    double readings_ = 0;
};

} // namespace spillway::detail
