// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/cpu_count.hpp>
#include <spillway/detail/config.hpp>

#include <chrono>
#include <cstddef>
#include <iosfwd>
#include <optional>

/// First estimates of a pool's size and capacity, to be checked under load.
///
/// Each function throws `std::invalid_argument`, naming the argument and its value, for a count,
/// rate or time that makes no sense, and for a result too large to be a count.
namespace spillway::sizing {

/// Any `std::chrono::duration` converts to this.
using seconds = std::chrono::duration<double>;

/// CPUs + 1: the spare thread uses the time that another loses to a page fault.
SPILLWAY_DECL std::size_t threads_for_cpu_work(std::size_t cpus = available_cpus());

/// CPUs x (1 + wait / compute), rounded up: the threads that keep every CPU busy when a task
/// spends `wait` blocked and `compute` on a CPU.
SPILLWAY_DECL std::size_t threads_for_io_work(seconds wait, seconds compute,
                                              std::size_t cpus = available_cpus());

/// The most tasks a second that `threads` finish when each task holds one for `task_time`.
SPILLWAY_DECL double max_rate(std::size_t threads, seconds task_time);

/// The threads to use for a rate of tasks, and whether they are enough.
struct rate_plan
{
    std::size_t threads;        ///< `threads_needed`, or the downstream limit if that is lower.
    std::size_t threads_needed; ///< What the target takes.
    double target_rate;         ///< Tasks a second that were asked for.
    double max_rate;            ///< Tasks a second that `threads` carry.

    bool meets_target() const noexcept { return threads >= threads_needed; }
};

/// Writes the plan as one sentence, which says so if the target cannot be met.
SPILLWAY_DECL std::ostream& operator<<(std::ostream& out, const rate_plan& plan);

/// Rate x time (Little's law), rounded up. `downstream_limit` is the most tasks that can make
/// progress at once, such as the size of a connection pool; more threads would only wait for it.
[[nodiscard]] SPILLWAY_DECL rate_plan
threads_for_rate(double tasks_per_second, seconds task_time,
                 std::optional<std::size_t> downstream_limit = std::nullopt);

/// Threads x tolerable wait / task time, rounded down: the longest queue whose last task starts
/// in time. 0 means that no task can afford to queue, so use a synchronous queue.
SPILLWAY_DECL std::size_t capacity_for_wait(seconds tolerable_wait, seconds task_time,
                                            std::size_t threads);

} // namespace spillway::sizing
