// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>

#include <array>
#include <cstddef>

namespace spillway::detail {

/// How much time a task with a deadline needs to be likely to finish, from the last few that ran.
class run_forecast
{
public:
    /// One that `was_cut_short` by its deadline would have taken longer.
    void note_run(time_point end, duration took, bool was_cut_short) noexcept;

    /// Brings `time_needed` up to date.
    void review() noexcept;

    /// Zero until it has seen enough.
    duration time_needed() const noexcept { return needed_; }

    /// Whether to let a task run against the forecast, because none has tested that lately.
    bool takes_trial(time_point time) noexcept;

private:
    struct run
    {
        time_point end;
        duration took;
    };

    static constexpr std::size_t memory = 32;

    std::array<run, memory> runs_{};
    std::size_t seen_ = 0;
    duration needed_{};
    time_point last_test_{};
};

} // namespace spillway::detail
