// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>

#include <algorithm>

namespace spillway::detail {

/// When to try again after a thread could not be started.
class start_backoff
{
public:
    /// Returns whether this is the first of a run of failures.
    bool failed(time_point time) noexcept
    {
        retry_time_ = time + std::min(first_pause * (1 << std::min(failures_, 16U)), longest_pause);
        return failures_++ == 0;
    }

    void succeeded() noexcept { *this = {}; }

    void time_is(time_point time) noexcept
    {
        if (time >= retry_time_)
            retry_time_ = never;
    }

    /// `never` unless it is pausing.
    time_point retry_time() const noexcept { return retry_time_; }

    bool allows_retry() const noexcept { return retry_time_ == never; }

    /// A new task need not wait out a pause, until the failures prove to be no accident.
    bool allows_start_for_task() const noexcept { return allows_retry() || failures_ < accidents; }

private:
    static constexpr duration first_pause = std::chrono::milliseconds(2);
    static constexpr duration longest_pause = std::chrono::milliseconds(250);
    static constexpr unsigned accidents = 3;

    unsigned failures_ = 0;
    time_point retry_time_ = never;
};

} // namespace spillway::detail
