// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_sample.hpp"

#include <cmath>
#include <cstddef>

namespace spillway::detail {

/// Whether a pool that keeps up on average needs more threads for its bursts. No trial could show
/// that, as they hardly add to the throughput.
class headroom
{
public:
    void add(const load_sample& sample) noexcept
    {
        const double weight = usual_run_ > 0 ? sample.time / (sample.time + memory) : 1;
        usual_run_ += weight * (sample.run_time() - usual_run_);
    }

    bool is_lacking(const load_sample& sample, std::size_t limit) const noexcept
    {
        const bool is_slow = sample.run_time() > slow_run;
        // Then more threads would only move the queue into the dependency.
        if (sample.late_share() > few_late ||
            (is_slow && sample.run_time() > congested * usual_run_))
            return false;
        if (sample.turned_away > 0 || sample.waiting_time > long_wait * sample.ended)
            return true;
        // A queue that is bounded in time holds few slow tasks, and so gives no warning.
        return is_slow && burst(sample) > limit;
    }

    static std::size_t widened(const load_sample& sample, std::size_t limit) noexcept
    {
        return std::max(limit + 1 + limit / 6, sample.run_time() > slow_run ? burst(sample) : 0);
    }

private:
    // In seconds.
    static constexpr double memory = 5;
    static constexpr double slow_run = 0.03;
    static constexpr double long_wait = 0.01;

    static constexpr double few_late = 0.1;
    static constexpr double congested = 1.4;
    static constexpr double deviations_in_burst = 3;

    static std::size_t burst(const load_sample& sample) noexcept
    {
        const double busy = sample.busy();
        return static_cast<std::size_t>(std::ceil(busy + deviations_in_burst * std::sqrt(busy)));
    }

    double usual_run_ = 0;
};

} // namespace spillway::detail
