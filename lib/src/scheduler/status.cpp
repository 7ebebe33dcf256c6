// SPDX-License-Identifier: BSL-1.0

// Reading a pool's state, and changing its limits.

#include "scheduler/scheduler.hpp"

#include <algorithm>

namespace spillway::detail {

pool_stats scheduler::read(time_point time) noexcept
{
    const std::lock_guard lock(lock_);
    const task_queue::totals queue = queue_.read_totals();
    counters all = counters_;
    time_point oldest = never;
    std::size_t seen_running = 0;
    for (const worker_state& member : roster_.members()) {
        all.add_io_handlers(member.shown.io_completed, member.shown.io_failed);
        oldest = std::min(oldest, member.running_since());
        seen_running += member.shown.busy_since.load(std::memory_order_relaxed) == never ? 0 : 1;
    }

    pool_stats s = all.snapshot(entered(), queue.ended);
    s.threads = roster_.workers();
    load offered = current_load();
    offered.tasks = entered() - queue.done;
    load admitted = room_.without_waiters(offered);
    s.waiting = offered.tasks - admitted.tasks;
    if (!life_.starts_tasks()) // its idle workers will take nothing more
        admitted.workers = std::min(admitted.workers, seen_running);
    s.queued = admitted.backlog();
    const std::size_t with_tasks = admitted.tasks - s.queued;
    const std::size_t in_handlers = roster_.pollers_in_handlers(stalls_.has_stalled()) +
                                    completing_.load(std::memory_order_relaxed);
    s.active_in_io =
        std::min(std::max(in_handlers, life_.is_running() ? stalls_.busy_workers() : 0),
                 s.threads - std::min(s.threads, with_tasks));
    s.active = with_tasks + s.active_in_io;

    s.core_threads = configured_.core_threads;
    s.max_threads = configured_.max_threads;
    s.reserved_threads = configured_.reserved_threads;
    s.thread_limit = control_.chosen_threads().value_or(s.max_threads);
    if (queue_options_.capacity())
        s.capacity = limits_.capacity;
    s.max_wait = queue_options_.max_wait();
    s.peak_queued = std::max<std::size_t>(window_.peak_backlog(), s.queued);
    s.over_bound = s.queued - std::min(s.queued, s.capacity.value_or(s.queued));
    s.permits_held = permits_.held();
    s.waiting_for_permit = room_.for_permit();
    s.permit_wait = permit_waits_;
    s.paused = life_.is_paused();
    s.closed = life_.is_closed();
    s.stopped = life_.has_stopped();
    if (life_.is_running() && s.threads > 0)
        s.event_loop_lag = stalls_.lag(time);
    if (oldest < time)
        s.longest_running = time - oldest;
    return s;
}

std::size_t scheduler::most_workers() const noexcept
{
    const std::lock_guard lock(lock_);
    return worker_limit();
}

std::size_t scheduler::max_waiting() const noexcept
{
    const std::lock_guard lock(lock_);
    return max_waiting_;
}

void scheduler::describe(drain_report& report) const noexcept
{
    const std::lock_guard lock(lock_);
    report.aborted = this_life_.aborted_jobs;
    report.handlers_left = queue_.length() + order_.size();
}

bool scheduler::reconfigure(options& settings, effects& then) noexcept
{
    const transition step(*this, then);
    configured_ = limits_of(settings);
    control_.configure(settings, roster_.task_threads());
    max_waiting_ = settings.max_waiting;
    set_max_queue_time(settings.max_queue_time);
    permits_.set_limit(settings.permits);
    std::swap(queue_options_, settings.queue);
    adopt_limits(then);
    summon_all(then); // each has to work out its retirement again
    return pass_permits_on();
}

} // namespace spillway::detail
