// SPDX-License-Identifier: BSL-1.0

// Reading a pool's state, and changing its limits.

#include "core.hpp"
#include "settings.hpp"

#include <algorithm>

namespace spillway::detail {

pool_stats core::stats() const
{
    door_lock lock(door_);
    pool_stats s = counters_;
    outcome_counts ended = ended_;
    task_queue::totals queue = queue_.read_totals();
    time_point oldest_task = never;
    std::size_t seen_running = 0;
    for (const worker& member : crew_) {
        const std::uint64_t completed = member.io_completed.load(std::memory_order_relaxed);
        const std::uint64_t failed = member.io_failed.load(std::memory_order_relaxed);
        ended[outcome::completed] += completed;
        ended[outcome::failed] += failed;
        s.io_handlers += completed + failed;
        const time_point since = member.timer.busy_since();
        oldest_task = std::min(oldest_task, since);
        seen_running += since == never ? 0 : 1;
        if (member.in_io_handler.load(std::memory_order_relaxed) &&
            completed + failed == member.io_ended_at_review)
            oldest_task = std::min(oldest_task, member.in_io_handler_since);
    }

    const std::uint64_t entered = queue_.tickets() + bypassed_;
    load admitted = current_load();
    s.waiting = std::min<std::size_t>(waiting_for_room(), entered - queue.done);
    admitted.tasks = entered - queue.done - s.waiting;
    const std::size_t in_handlers = threads_ - admitted.workers;
    if (phase_ == phase::stopped) // its idle workers will take nothing more
        admitted.workers = std::min(admitted.workers, seen_running);
    s.queued = admitted.backlog();
    s.active_in_io = std::max(in_handlers + completing_.load(std::memory_order_relaxed),
                              phase_ == phase::running ? busy_at_probe_ : 0);
    s.active_in_io = std::min<std::size_t>(s.active_in_io, threads_ - (admitted.tasks - s.queued));
    s.active = admitted.tasks - s.queued + s.active_in_io;
    const caller_lanes::counts in_lanes = lanes_.read();
    s.running_on_callers = running_outside_ + in_lanes.running;
    s.caller_ran += in_lanes.started();
    ended[outcome::completed] += in_lanes.completed;

    s.submitted = entered + not_queued_ + in_lanes.started() + s.io_handlers;
    s.threads = threads_;
    s.core_threads = limits_.core_threads;
    s.max_threads = limits_.max_threads;
    s.capacity = options_.queue.capacity();
    s.permits_held = permits_held_;
    s.waiting_for_permit = permit_waiters_.size();
    s.closed = closed_;
    s.stopped = phase_ == phase::stopped;
    s.event_loop_lag = lag_;
    const time_point probe_sent =
        probe_is_pending_ && phase_ == phase::running ? probe_sent_ : never;
    const bool does_io = does_io_.load(std::memory_order_relaxed);
    lock.unlock();

    const time_point time = now();
    if (does_io && probe_sent < time)
        s.event_loop_lag = std::max(s.event_loop_lag, time - probe_sent);
    if (oldest_task < time)
        s.longest_running = time - oldest_task;
    s.peak_queued = std::max(s.peak_queued, s.queued);
    s.over_bound = s.queued - std::min(s.queued, s.capacity.value_or(s.queued));
    s.blocked = blocked_workers();
    const auto total = [&](outcome way) { return ended[way] + queue.ended[way]; };
    s.completed = total(outcome::completed);
    s.failed = total(outcome::failed);
    s.rejected = total(outcome::rejected);
    s.dropped = total(outcome::dropped);
    s.expired = total(outcome::expired);
    s.cancelled = total(outcome::cancelled);
    s.spilled = total(outcome::spilled);
    s.abandoned = total(outcome::abandoned);
    s.queue_wait = queue_waits_.read();
    s.run_time = run_times_.read();
    return s;
}

std::size_t core::occupancy() const noexcept
{
    const door_lock lock(door_);
    return most_workers();
}

options core::settings() const
{
    const std::lock_guard one_at_a_time(reconfiguring_);
    return options_;
}

void core::apply_limits() noexcept
{
    limits_ = {options_.core_threads.value_or(0), options_.max_threads.value_or(0),
               options_.queue.capacity().value_or(limits::unbounded),
               options_.growth == growth_order::threads_first, options_.core_threads_retire};
    shut_gate();
    update_recall();
}

void core::reconfigure(const reconfiguration& change)
{
    std::unique_lock one_at_a_time(reconfiguring_);
    options next = resolve({.core_threads = change.core_threads.value_or(limits_.core_threads),
                            .max_threads = change.max_threads.value_or(limits_.max_threads),
                            .keep_alive = change.keep_alive.value_or(options_.keep_alive),
                            .queue = change.queue.value_or(options_.queue),
                            .growth = options_.growth},
                           1);
    released_waiters released;
    door_lock lock(door_);
    options_.core_threads = next.core_threads;
    options_.max_threads = next.max_threads;
    options_.keep_alive = next.keep_alive;
    std::swap(options_.queue, next.queue); // the old policy is destroyed under no lock
    apply_limits();
    one_at_a_time.unlock();

    // Each sleeper has to work out its retirement again. Seated ones do so when a signal comes.
    wake_parked(lock);
    watch_soon();
    top_up(lock, starts_held_ || options_.prestart ? limits_.core_threads : 0);
    admit_waiters(released);
}

} // namespace spillway::detail
