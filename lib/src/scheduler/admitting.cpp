// SPDX-License-Identifier: BSL-1.0

// How a task gets in, or what becomes of it when the pool is full.

#include "base/policy_target.hpp"
#include "scheduler/scheduler.hpp"

#include <algorithm>

namespace spillway::detail {

// Asio's queue cannot be seen into, so a post that must keep its order with the handlers there
// leaves a *marker* among them, and waits for it. With no such handlers, the running pump keeps the
// order.
bool scheduler::take_marker(poster by) noexcept
{
    if (ordering_ == ordering::workers && !is_pinned() &&
        !has_pending_io(by == poster::worker_in_marker ? 1 : 0))
        return false;
    markers_sent_.store(markers_sent_.load(std::memory_order_relaxed) + 1,
                        std::memory_order_relaxed);
    return true;
}

// Building a job only moves a pointer, so it is done under the lock, where shutdown can rely on it.
void scheduler::append_job(const place& at, const task_source& source) noexcept
{
    source.build(at.entry->storage());
    queue_node& queued = *stored_node(at.entry->storage());
    queued.position = at;
    queued.is_queued = true;
    if (queued.origin_pool != &owner_)
        intrusive_ptr_add_ref(&owner_);
    queued.host_pool.store(&owner_, std::memory_order_release);
    at.entry->publish(*source.type);
}

void scheduler::wake_for_task(effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    wake_workers(then);
    publish_wake();
    then.kept_by = effects::hold::pin;
}

admission scheduler::admit(const arrival& task, effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    const bool was_settled = holds_work_ && !life_.is_closed() && !task.has_reserved_thread;
    if (task.node && task.node->is_forecast)
        wake_control(then);
    reserved_tasks_ -= task.has_reserved_thread ? 1 : 0;
    admission result = decide(task, then);
    // A full pool turns many tasks away, and only its counters change.
    const bool is_turned_away =
        result.next == admission::step::refused || result.next == admission::step::run_here;
    if (!was_settled || !is_turned_away || then.uses_pool())
        settle(then, !result.reserved.needs_wake);
    return result;
}

admission scheduler::decide(const arrival& task, effects& then) noexcept
{
    using enum admission::step;
    hold_work(then);
    if (life_.is_closed()) // perhaps because the work has just run out
        halt_if_io_stopped(then);
    const bool is_handler =
        task.from.way == route::executor || task.from.way == route::tracked_executor;
    if (life_.is_closed() && !is_handler)
        return refuse(errc::closed);
    if (!queue_.make_space(*task.source.type))
        return {needs_segment};
    if (life_.has_stopped())
        return is_flooded_while_stopped() ? admission{report_flood} : enqueue(task, current_load());

    load now = current_load();
    load busy = now;
    busy.tasks += completing_.load(std::memory_order_relaxed);
    // A thread that has been started for it takes it at once.
    const bool is_forecast =
        task.node && task.node->is_forecast && !task.has_reserved_thread && life_.is_running();
    const time_point time = is_forecast && now.backlog() > 0 ? detail::now() : never;
    bool is_late = is_forecast && is_hopeless(*task.node, now, now.backlog(), time);
    if (task.may_grow && life_.is_running() &&
        (detail::needs_thread(limits_, busy) || (is_late && expiry_needs_thread(limits_, now)))) {
        if (roster_.promote()) {
            now = current_load();
            is_late = false;
        } else if (starts_.allows_start_for_task()) {
            roster_.reserve(false);
            ++reserved_tasks_;
            return {needs_thread};
        }
    }
    if (is_late) {
        if (!now.has_room(limits_) || !control_.forecast().takes_trial(time))
            return refuse(errc::deadline_exceeded);
        task.node->is_trial = true;
    }
    return now.has_room(limits_) || task.is_follow_up ? enqueue(task, now)
                                                      : overflow(task, now, then);
}

// Counts a post to a stopped pool. Returns true for the first that is clearly one too many.
bool scheduler::is_flooded_while_stopped() noexcept
{
    constexpr std::size_t stragglers = 32;
    const std::size_t expected = queue_options_.capacity().value_or(max_waiting_);
    return !life_.is_being_destroyed() &&
           this_life_.posts_while_stopped++ == std::max(expected, stragglers);
}

admission scheduler::enqueue(const arrival& task, load now) noexcept
{
    if (!now.has_room(limits_) && !life_.has_stopped())
        ++counters_.events.queued_over_bound;
    ++now.tasks;
    window_.note_backlog(room_.without_waiters(now).backlog());

    publish(); // it may have taken a new slot, or the unit of work
    admission result{admission::step::queued, append(task.source, task.by)};
    result.is_first_task = task.new_worker && now.backlog() > 0 && now.workers > 1;
    if (result.is_first_task)
        queue_.pin_for_taking(*task.new_worker, result.reserved.at);
    return result;
}

admission scheduler::refuse(errc reason) noexcept
{
    counters_.turn_away(outcome_of(reason));
    return {.next = admission::step::refused, .refusal = reason};
}

admission scheduler::overflow(const arrival& task, const load& now, effects& then) noexcept
{
    using enum admission::step;
    const policy& rule = task.when_full ? *task.when_full : queue_options_.when_full();
    caller from = task.from;
    from.must_not_wait |= !life_.is_running();
    from.excess = room_.without_waiters(now).excess(limits_);
    from.max_waiting = max_waiting_;
    const auto [action, could_not_refuse, allowance] = decide_overflow(rule.type(), from);

    if (could_not_refuse && !std::exchange(has_reported_handler_, true))
        return {.next = report_could_not_refuse, .policy_name = rule.name()};
    const bool is_thread = action == overflow_action::wait;
    if (action == overflow_action::suspend && !task.has_waited &&
        room_.counted_in_line() >= max_waiting_)
        return refuse(errc::full);
    if ((is_thread || action == overflow_action::suspend) && !task.producer) {
        return {.next = is_thread ? needs_thread_waiter : needs_suspended_waiter,
                .wait_limit = could_not_refuse ? duration::max() : rule.wait_limit()};
    }
    counters_.events.could_not_refuse += could_not_refuse ? 1 : 0;

    switch (action) {
    case overflow_action::queue_over_bound: return enqueue(task, now);
    case overflow_action::run_here:
        ++counters_.events.caller_ran;
        ++counters_.never_queued;
        begin_caller_run();
        return {run_here};
    case overflow_action::wait:
    case overflow_action::suspend: {
        const reservation reserved = append(task.source, task.by);
        waiter& producer = *task.producer;
        producer.ticket = reserved.at.ticket;
        producer.allowance = allowance;
        producer.is_exempt = task.has_waited;
        if (task.source.type->kind == task_kind::job)
            producer.owner = stored_node(reserved.at.entry->storage());
        room_.enter(producer, limits_);
        watch_by(producer.deadline, then);
        ++counters_.events.waited;
        return {waits, reserved};
    }
    case overflow_action::spill:
        counters_.turn_away(outcome::spilled);
        return {.next = spill, .target = policy_target::of(rule)};
    case overflow_action::hand_over:
        counters_.turn_away(outcome::rejected);
        return {.next = hand_over, .refusal = errc::full, .target = policy_target::of(rule)};
    case overflow_action::evict: return evict_for(task, now, then);
    case overflow_action::drop: return refuse(errc::dropped);
    case overflow_action::reject: break;
    }
    return refuse(errc::full);
}

// A task that has a worker, or still waits for room, has no place to give up, and one that is being
// built is no older.
admission scheduler::evict_for(const arrival& task, const load& now, effects& then) noexcept
{
    const task_queue::entry oldest =
        queue_.remove_oldest_own(*task.evictor, room_.first_ticket_in_line(), now.backlog());
    if (!oldest.type)
        return refuse(errc::dropped);
    ++counters_.ended[outcome::dropped];
    if (oldest.type->kind == task_kind::job)
        note_removed(*stored_node(oldest.found->storage()), then);
    ++calls_; // until the old task has been destroyed
    return {.next = admission::step::queued,
            .reserved = append(task.source, task.by),
            .evicted = oldest};
}

void scheduler::begin_caller_run() noexcept
{
    ++calls_;
    ++counters_.events.running_on_callers;
}

void scheduler::end_caller_run(outcome ending, effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    ++counters_.ended[ending];
    --counters_.events.running_on_callers;
    --calls_;
    if (!observers_.empty() || joiners_ > 0 || !life_.is_running() ||
        !life_.is_run_by(runner::workers))
        settle(then, true);
}

} // namespace spillway::detail
