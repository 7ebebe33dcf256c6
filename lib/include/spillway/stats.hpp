// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/priority.hpp>
#include <spillway/running_task.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spillway {

/// How many durations fell in each of a fixed set of ranges.
struct SPILLWAY_DECL histogram
{
    /// The inclusive upper bound of each bucket but the last, which has none.
    static constexpr auto bounds = [] {
        using std::chrono::microseconds;
        std::array<duration, 21> steps{microseconds(10), microseconds(25), microseconds(50)};
        for (std::size_t i = 3; i < steps.size(); ++i)
            steps[i] = steps[i - 3] * 10;
        return steps;
    }();

    /// Not cumulative.
    std::array<std::uint64_t, bounds.size() + 1> buckets{};

    std::chrono::duration<double> sum{};

    std::uint64_t count() const noexcept;

    /// The upper bound of the bucket that holds the quantile `q`, from 0 to 1: zero when there are
    /// no samples, and `duration::max()` past the last bound.
    duration quantile(double q) const noexcept;
};

/// The part of a pool's figures that belongs to one priority.
struct priority_stats
{
    std::size_t queued = 0;    ///< Tasks that have not started, with those that wait for room.
    std::uint64_t refused = 0; ///< Rejected, dropped or expired before they started.
    histogram queue_wait;
    std::uint64_t started = 0; ///< How many of those waits ended with a worker taking the task.
};

/// The same for one tenant. Its counters start again if it has been idle while many others were
/// not.
struct tenant_stats
{
    std::string name;
    std::size_t queued = 0;
    std::size_t running = 0;
    std::uint64_t submitted = 0;
    std::uint64_t refused = 0;
    std::chrono::duration<double> worker_time{};

    /// Of so many tasks, sampled as `pool_stats::queue_wait` is.
    std::chrono::duration<double> queue_wait_sum{};
    std::uint64_t queue_wait_count = 0;
};

/// The same for one `label`, or for the calls that have none and are made at one `file:line`.
/// Handlers that have no label are in none.
struct label_stats
{
    /// The name under which all labels past `pool_stats::most_labels` are counted.
    static constexpr std::string_view others = "(others)";

    std::string name;
    std::uint64_t started = 0;
    std::uint64_t failed = 0;      ///< They threw.
    std::uint64_t interrupted = 0; ///< A deadline or a cancellation stopped them.
    std::uint64_t refused = 0;     ///< Rejected, dropped or expired before they started.

    /// Of tasks that have ended, wherever they ran, and of the steps of coroutines.
    std::chrono::duration<double> worker_time{};
};

/// A snapshot of a pool. `submitted` is the sum of `active - active_in_io`, `running_on_callers`,
/// `queued`, `waiting` and the eight counters from `completed` to `abandoned`.
struct pool_stats
{
    std::size_t threads = 0;
    std::size_t peak_threads = 0;
    std::uint64_t threads_started = 0;
    std::uint64_t threads_retired = 0;
    std::uint64_t thread_start_failures = 0;

    std::size_t core_threads = 0;
    std::size_t max_threads = 0;
    std::size_t reserved_threads = 0;
    std::size_t thread_limit = 0; ///< What `growth_order::adaptive` has chosen, or `max_threads`.

    /// Nothing for an unbounded queue. Under a bound in time, what that comes to at this moment.
    std::optional<std::size_t> capacity;
    std::optional<duration> max_wait; ///< That bound.

    std::size_t active = 0;       ///< Workers that have a task, or are in an I/O handler.
    std::size_t active_in_io = 0; ///< The latter; sampled, for those through `io_context&`.
    std::size_t blocked = 0;      ///< Active workers that wait for a future or for room in a pool.
    std::size_t queued = 0;       ///< Admitted tasks for which there is no worker yet.
    std::size_t peak_queued = 0;
    std::size_t running_on_callers =
        0;                      ///< Tasks that run on their caller, or inside `future::get`.
    std::size_t over_bound = 0; ///< The part of `queued` that is above the capacity.
    std::size_t waiting = 0;    ///< Threads and coroutines that wait for room.
    std::size_t permits_held = 0;
    std::size_t waiting_for_permit = 0;
    std::size_t pending_refusals = 0; ///< Refused calls whose callbacks wait for their turn.

    std::uint64_t submitted = 0; ///< Every task offered, whether or not it was admitted.

    /// One counter for each `outcome`.
    std::uint64_t completed = 0, failed = 0, rejected = 0, dropped = 0, expired = 0, cancelled = 0,
                  spilled = 0, abandoned = 0;

    std::uint64_t caller_ran = 0;        ///< Tasks that ran on their caller: the pool was full.
    std::uint64_t waited = 0;            ///< Calls that had to wait for room.
    std::uint64_t queued_over_bound = 0; ///< Tasks that were queued although the pool was full.
    std::uint64_t could_not_refuse = 0;  ///< Handlers that met a refusing policy.
    std::uint64_t overran = 0;     ///< Tasks that were still running on a worker at their deadline.
    std::uint64_t interrupted = 0; ///< The part of `expired` and `cancelled` that had started.
    std::uint64_t timed_out = 0;   ///< Of those, the ones that a deadline stopped.
    std::uint64_t workers_ran = 0; ///< Tasks that ran on a worker, however they ended.

    /// Completions of sockets and timers, which are no tasks and are in no other count. As for
    /// `io_context::run`, a socket that becomes ready with no operation waiting is one.
    std::uint64_t io_handlers = 0;
    std::uint64_t io_handlers_failed = 0; ///< Of those, the ones that threw.

    /// The tasks of groups that workers have kept beside the queue, and how many are there now.
    /// They are in no other count, unless another worker comes for them.
    std::uint64_t forked = 0;
    std::size_t forks_queued = 0;

    duration longest_running{}; ///< How long the oldest running task has run.
    duration event_loop_lag{};  ///< How long a ready I/O handler has lately had to wait.

    /// Sampled when tasks come faster than one in a few microseconds; otherwise exact.
    /// One turn of an `asio::strand` is one task.
    /// Every wait counts, also one that ends with an expiry, an eviction or a cancellation.
    histogram queue_wait, run_time;
    histogram caller_run_time; ///< Of what `running_on_callers` counts; not in `run_time`.
    histogram permit_wait;     ///< Of the calls that had to wait for a permit.

    /// The first `most_labels` labels that the pool has seen, and as many places of calls; the most
    /// worker time first.
    std::vector<label_stats> by_label;
    static constexpr std::size_t most_labels = 64;

    /// The first `most_oldest_tasks` of `pool::running`.
    std::vector<task_summary> oldest_tasks;
    static constexpr std::size_t most_oldest_tasks = 8;

    per_priority<priority_stats> by_priority;

    /// Up to `most_tenants`: those with the most tasks now first, and then those that have offered
    /// most.
    std::vector<tenant_stats> busiest_tenants;
    static constexpr std::size_t most_tenants = 8;

    bool paused = false;  ///< See `pool::pause`.
    bool closed = false;  ///< The pool's own calls refuse.
    bool stopped = false; ///< The workers have left, or leave after their current task.
};

} // namespace spillway
