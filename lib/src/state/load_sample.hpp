// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_reading.hpp"

#include <algorithm>
#include <cstddef>

namespace spillway::detail {

/// What a pool did over some time under one thread limit. Times are in seconds.
struct load_sample
{
    static load_sample between(const load_reading& before, const load_reading& now) noexcept;

    void add(const load_sample& other, double weight = 1) noexcept;

    double busy() const noexcept { return busy_time / time; }
    double late_share() const noexcept { return overran / std::max(ended, 1.0); }

    /// By Little's law, so that it counts the tasks that are still running too.
    double run_time() const noexcept { return busy_time / ended; }

    /// How much of a worker's time it takes to end one task before its deadline.
    double cost() const noexcept { return busy_time / in_time(); }

    /// How many workers would keep up, if more of them made no task slower.
    double demand() const noexcept { return (offered * run_time() + waiting_time) / time; }

    /// Whether the limit, rather than the arrivals, decided how much was done.
    bool is_bound_by(std::size_t limit) const noexcept;

    /// Whether enough tasks overran for fewer threads to be worth a trial.
    bool are_many_late() const noexcept;

    /// Whether a longer one would be more stale than exact.
    bool is_ample() const noexcept;

    /// The standard error of the logarithm of `cost` or `run_time`.
    double error() const noexcept;

    /// The same, for a ratio with those of another sample.
    double error_against(const load_sample& other) const noexcept;

    double time = 0;
    double busy_time = 0;    ///< Summed over the workers.
    double waiting_time = 0; ///< Summed over the backlog.
    double offered = 0;
    double turned_away = 0;
    double ended = 0;
    double overran = 0;

    // Of the run times in the histogram.
    double runs = 0;
    double run_sum = 0;
    double run_squares = 0;

private:
    /// Never zero, so that samples can always be compared.
    double in_time() const noexcept { return std::max(ended - overran, 0.5); }

    double independent_tasks() const noexcept;
    double relative_variance() const noexcept;
};

} // namespace spillway::detail
