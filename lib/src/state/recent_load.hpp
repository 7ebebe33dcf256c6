// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_sample.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

namespace spillway::detail {

/// What the pool has done lately under the chosen limit: the thing that a trial must beat.
class recent_load
{
public:
    enum class fit { usual, doubtful, changed };

    const load_sample& total() const noexcept { return total_; }

    void clear() noexcept { *this = {}; }

    /// One sample that is far off is left out: it is chance, or it straddles a change. A second
    /// shows the change, and replaces all before it.
    fit add(const load_sample& sample, std::size_t limit) noexcept
    {
        const int side = side_of(sample);
        if (side != 0 && side != std::exchange(last_side_, side))
            return fit::doubtful;
        last_side_ = 0;
        if (side != 0 || total_.time == 0 || starts_afresh(sample, limit))
            total_ = {};
        else if (total_.is_ample())
            total_.add(load_sample(total_), -sample.time / (total_.time + sample.time));
        total_.add(sample);
        return side != 0 ? fit::changed : fit::usual;
    }

private:
    static constexpr double least_change = 0.4; // in the logarithm of the run time
    static constexpr double errors_of_change = 3;

    int side_of(const load_sample& sample) const noexcept
    {
        if (total_.time == 0)
            return 0;
        const double change = std::log(sample.run_time() / total_.run_time());
        if (std::abs(change) <
            std::max(least_change, errors_of_change * sample.error_against(total_)))
            return 0;
        return change > 0 ? 1 : -1;
    }

    // Times with workers to spare must not dilute those without.
    bool starts_afresh(const load_sample& sample, std::size_t limit) const noexcept
    {
        return sample.is_bound_by(limit) ? !total_.is_bound_by(limit) : sample.turned_away == 0;
    }

    load_sample total_;
    int last_side_ = 0;
};

} // namespace spillway::detail
