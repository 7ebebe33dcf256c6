// SPDX-License-Identifier: BSL-1.0

// Producers that wait for room or a permit, and jobs that leave other than through a worker.

#include "scheduler/scheduler.hpp"

namespace spillway::detail {

void scheduler::dismiss(waiter& producer, effects& then) noexcept
{
    room_.leave(producer);
    then.released.push_back(producer);
}

void scheduler::admit_waiters(effects& then) noexcept
{
    while (has_alert_ || room_.for_room() > 0) {
        // The alert is set before the check, so room that appears after the check raises it.
        has_alert_ = room_.for_room() > 0;
        queue_.alert_from(room_.alert_ticket());
        const load now = current_load();
        waiter* const producer = room_.next_with_room(
            limits_, now, life_.has_stopped() ? queue_.tickets() : queue_.head_ticket());
        if (!producer)
            return;
        counters_.events.queued_over_bound += producer->allowance > 0 ? 1 : 0;
        dismiss(*producer, then);
        window_.note_backlog(room_.without_waiters(now).backlog());
    }
}

// If a worker has just taken its task, it is admitted after all.
void scheduler::refuse(waiter& producer, errc reason, node_list& refused, effects& then) noexcept
{
    queue_node& job = *producer.owner;
    if (producer.wants_permit || take_out(job, then)) {
        producer.refusal = reason;
        refused.push_back(job);
        counters_.never_queued += producer.wants_permit ? 1 : 0;
        ++counters_.ended[outcome::rejected];
    }
    if (producer.is_waiting)
        dismiss(producer, then);
}

void scheduler::review_wait(waiter& producer, patience now, effects& then) noexcept
{
    const transition step(*this, then);
    producer.alert_ticket = 0;
    admit_waiters(then);
    if (producer.is_waiting && now == patience::must_go) {
        ++counters_.events.queued_over_bound;
        dismiss(producer, then);
    } else if (producer.is_waiting && now == patience::timed_out) {
        refuse(producer, errc::full, then.timed_out, then);
    }
}

bool scheduler::try_take_permit() noexcept
{
    const std::lock_guard lock(lock_);
    return !life_.is_closed() && permits_.try_take();
}

admission scheduler::admit_for_permit(queue_node& job, const arrival& task, effects& then) noexcept
{
    using enum admission::step;
    const std::lock_guard lock(lock_);
    if (life_.is_closed())
        return refuse(errc::closed);
    if (job.verdict.load(std::memory_order_acquire) != queue_node::unclaimed)
        return refuse(errc::expired);
    if (permits_.try_take()) {
        job.held_permit = permit_access::make(owner_);
        return {queued};
    }

    const policy& rule = task.when_full ? *task.when_full : queue_options_.when_full();
    if (decide_overflow(rule.type(), task.from).action != overflow_action::suspend ||
        task.from.must_not_wait || room_.for_permit() >= max_waiting_)
        return refuse(errc::full);
    if (!task.producer)
        return {.next = needs_suspended_waiter, .wait_limit = rule.wait_limit()};
    task.producer->wants_permit = true;
    task.producer->owner = &job;
    room_.enter(*task.producer, limits_);
    watch_by(task.producer->deadline, then);
    keep_alive_for(then);
    return {waits};
}

scheduler::heir scheduler::release_permit(effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    waiter* const next = room_.next_for_permit();
    if (!next) {
        permits_.give_back();
        if (!observers_.empty()) // a drain may be waiting for it
            settle(then, true);
        return {};
    }
    next->owner->held_permit = permit_access::make(owner_);
    dismiss(*next, then);
    return {next->owner, next->deadline};
}

void scheduler::note_removed(queue_node& queued, effects& then) noexcept
{
    queued.is_queued = false;
    if (queued.room_waiter)
        dismiss(*queued.room_waiter, then);
}

bool scheduler::take_out(queue_node& queued, effects& then) noexcept
{
    if (!queued.is_queued || !queue_.remove(queued.position))
        return false;
    note_removed(queued, then);
    return true;
}

// If the job is not found, whoever has it loses the claim and counts it.
bool scheduler::withdraw(queue_node& claimed, outcome ending, effects& then) noexcept
{
    const transition step(*this, then);
    if (claimed.origin_pool == &owner_ && claimed.permit_waiter) {
        ++counters_.never_queued;
        dismiss(*claimed.permit_waiter, then);
    } else if (claimed.host_pool.load(std::memory_order_relaxed) != &owner_ ||
               !take_out(claimed, then)) {
        return false;
    } else if (ending == outcome::expired) {
        grow_for_expiry(then);
    }
    ++counters_.ended[ending];
    return true;
}

bool scheduler::take_to_run(queue_node& awaited, effects& then) noexcept
{
    const transition step(*this, then);
    if (!take_out(awaited, then))
        return false;
    begin_caller_run();
    return true;
}

task_queue::entry scheduler::abandon_oldest(task_queue::reader& pin, effects& then) noexcept
{
    const transition step(*this, then);
    const task_queue::entry oldest = queue_.remove_oldest_own(pin, queue_.tickets());
    if (oldest.type) {
        ++counters_.ended[outcome::abandoned];
        if (oldest.type->kind == task_kind::job) // from `try_post`, or since a restart
            note_removed(*stored_node(oldest.found->storage()), then);
    }
    return oldest;
}

void scheduler::remove_jobs(effects& then) noexcept
{
    node_list removed;
    queue_.remove_jobs([&](queue_node& job) {
        if (!job.is_posted)
            removed.push_back(job);
        return !job.is_posted;
    });
    for (queue_node& job : removed)
        note_removed(job, then);
    this_life_.aborted_jobs += removed.size();
    counters_.ended[outcome::cancelled] += removed.size();
    then.aborted.splice_after(then.aborted.before_begin(), removed);
}

void scheduler::abort_jobs(effects& then) noexcept
{
    const transition step(*this, then);
    remove_jobs(then);
}

} // namespace spillway::detail
