// SPDX-License-Identifier: BSL-1.0

// Overload control: what it is told, and what is done about its answers.

#include "scheduler/scheduler.hpp"

#include <algorithm>

namespace spillway::detail {

void scheduler::wake_control(effects& then) noexcept
{
    if (control_.is_awake() || !life_.starts_tasks())
        return;
    control_.wake();
    then.review_time = time_point::min();
}

std::optional<limit_change> scheduler::regulate(time_point time, const histogram& run_time,
                                                effects& then) noexcept
{
    const transition step(*this, then);
    if (!life_.starts_tasks()) {
        control_.suspend();
        return std::nullopt;
    }
    const std::optional<limit_change> change = control_.review(read_load(time, run_time));
    apply_limits();
    if (const std::optional<time_point> stale = control_.stale_before();
        stale && current_load().backlog() > 0)
        shed_jobs(*stale, then);
    roster_.summon_surplus(task_limit());
    then.review_time = control_.next_review();
    return change;
}

load_reading scheduler::read_load(time_point time, const histogram& run_time) noexcept
{
    task_queue::totals queue = queue_.read_totals();
    const pool_stats s = counters_.snapshot(entered(), queue.ended);
    const load now = current_load();
    return {.time = time,
            .offered = s.submitted,
            .turned_away = s.rejected + s.dropped + s.expired - s.timed_out + s.spilled +
                           s.caller_ran + s.waited,
            .ended = queue.ended.ran(),
            .failed = queue.ended[outcome::failed],
            .overran = s.overran,
            .run_time = run_time,
            .workers = std::min(now.workers, task_limit()),
            .busy = now.tasks - now.backlog(),
            .backlog = now.backlog() - std::min(now.backlog(), now.held)};
}

bool scheduler::may_shed(const queue_node& job) const noexcept
{
    using enum queue_node::patience;
    return job.stays == limited ||
           (job.stays == by_pools_policy && refuses(queue_options_.when_full().type()));
}

void scheduler::shed_jobs(time_point queued_before, effects& then) noexcept
{
    queue_.remove_stale_jobs(queued_before, [&](queue_node& job) {
        if (may_shed(job))
            then.expired.push_back(job);
        return may_shed(job);
    });
    while (ordered_task* const task = store_.next_stale(queued_before)) {
        queue_node* const job = task->job();
        if (job && task->header().weight != 0 && may_shed(*job) && take_out(*job, then))
            then.expired.push_back(*job);
    }
    for (queue_node& job : then.expired) {
        note_removed(job, then);
        ++counters_.ended[outcome::expired];
        count_refusal(task_class::of(job));
        grow_for_expiry(then);
    }
}

bool scheduler::is_hopeless(const queue_node& job, const load& now, std::uint64_t ahead,
                            time_point time) const noexcept
{
    return now.is_contended() && !job.is_trial &&
           control_.is_hopeless(job.deadline - time, ahead, now.workers, job.most_needed);
}

bool scheduler::skips(queue_node& job, time_point time) noexcept
{
    const std::lock_guard lock(lock_);
    return is_hopeless(job, current_load(), 0, time) && !control_.forecast().takes_trial(time);
}

void scheduler::note_run(const queue_node& job, time_point start, time_point end,
                         bool was_asked_to_stop) noexcept
{
    const std::lock_guard lock(lock_);
    const bool has_overrun = end >= job.deadline;
    counters_.events.overran += has_overrun ? 1 : 0;
    if (has_overrun || !was_asked_to_stop) // a cancelled task says nothing of the others
        control_.forecast().note_run(end, end - start, was_asked_to_stop);
}

void scheduler::count_late_arrival(const queue_node& job) noexcept
{
    const std::lock_guard lock(lock_);
    turn_away(outcome::expired, task_class::of(job));
}

void scheduler::note_expiry(bool is_plain, effects& then) noexcept
{
    const transition step(*this, then);
    if (is_plain) // for any other, the end of its turn does this
        count_refusal({});
    if (current_load().is_contended()) // or else the worker that took it is now free
        grow_for_expiry(then);
}

void scheduler::grow_for_expiry(effects& then) noexcept
{
    if (life_.starts_tasks() && expiry_needs_thread(limits_, current_load()))
        start_threads(roster_.task_threads() + 1, then);
}

} // namespace spillway::detail
