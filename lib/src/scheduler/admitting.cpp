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
    queued.sample = queued.ordered ? wait_sample() : at.entry->sample();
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
    const bool was_ordered = is_ordered_;
    admission result = decide(task, then);
    // A full pool turns many tasks away, and only its counters change.
    const bool is_turned_away =
        result.next == admission::step::refused || result.next == admission::step::run_here;
    if (!was_settled || !is_turned_away || then.uses_pool() || is_ordered_ != was_ordered)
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
    // Admitted work gets to finish, and so do the groups that it forks.
    const bool is_fork =
        task.node && task.node->is_of_group && task.from.is_own_worker && !life_.has_stopped();
    if (life_.is_closed() && !is_handler && !is_fork)
        return refuse(errc::closed, task.order);

    // Whoever has claimed it has found it nowhere, so nothing would end a wait for room.
    const unsigned char verdict =
        task.node ? task.node->verdict.load(std::memory_order_acquire) : queue_node::unclaimed;
    if (verdict == static_cast<unsigned char>(outcome::expired))
        return refuse(has_passed(task.node->deadline) ? errc::deadline_exceeded : errc::expired,
                      task.order);
    if (verdict == static_cast<unsigned char>(outcome::cancelled)) {
        counters_.turn_away(outcome::cancelled);
        return {withdrawn};
    }

    flow* owner = &order_.plain_flow();
    if (task.order.is_plain()) {
        if (!queue_.make_space(*task.source.type))
            return {needs_segment};
    } else {
        if (!*task.memory && !store_.has_spare_for(*task.source.type))
            return {needs_task_memory};
        owner = task.order.tenant ? flow_of_tenant(task.order, then)
                                  : &order_.flows().anonymous(task.order.rank);
        if (!owner)
            return {needs_flow};
        is_ordered_ = true;
    }
    if (!life_.has_stopped())
        return place_in_running_pool(task, *owner, then);
    return is_flooded_while_stopped() ? admission{report_flood}
                                      : enqueue(task, *owner, current_load());
}

admission scheduler::place_in_running_pool(const arrival& task, flow& owner, effects& then) noexcept
{
    const key_line* const line = line_of(task);
    const bool is_held = line && line->holder;
    load now = current_load();
    load busy = now;
    busy.tasks += completing_.load(std::memory_order_relaxed);

    // A thread that has been started for it takes it at once.
    const bool may_be_late = task.node && task.node->is_forecast && !task.has_reserved_thread &&
                             life_.starts_tasks() && now.is_contended();
    const time_point time = may_be_late ? clock_.now() : never;
    bool is_late =
        may_be_late && !has_right_to_reserved_thread(owner) &&
        is_hopeless(*task.node, now,
                    is_ordered_ ? order_.standing_of(owner, queue_.length()).ahead : now.backlog(),
                    time);
    const bool wants_thread = is_held ? grows_for_any_task(limits_, now.threads)
                                      : detail::needs_thread(limits_, busy) ||
                                            (is_late && expiry_needs_thread(limits_, now));
    if (wants_thread && task.may_grow && life_.starts_tasks()) {
        if (roster_.promote()) {
            now = current_load();
            is_late = false;
        } else if (starts_.allows_start_for_task()) {
            roster_.reserve(false);
            ++reserved_tasks_;
            return {admission::step::needs_thread};
        }
    }

    if (is_held)
        now = now.without_free_workers();
    const bool has_room = task.is_follow_up || (is_ordered_ ? has_room_in_order(task, owner, now)
                                                            : now.has_room(limits_));
    if (!has_room)
        return overflow(task, owner, now, is_late, then);
    if (is_late) {
        if (!control_.forecast().takes_trial(time))
            return refuse(errc::deadline_exceeded, task.order);
        task.node->is_trial = true;
    }
    return enqueue(task, owner, now);
}

// Counts a post to a stopped pool. Returns true for the first that is clearly one too many.
bool scheduler::is_flooded_while_stopped() noexcept
{
    constexpr std::size_t stragglers = 32;
    const std::size_t expected = queue_options_.capacity().value_or(max_waiting_);
    return !life_.is_being_destroyed() &&
           this_life_.posts_while_stopped++ == std::max(expected, stragglers);
}

reservation scheduler::append_any(const arrival& task, flow& owner) noexcept
{
    return task.order.is_plain() ? append(task.source, task.by, task.node)
                                 : append_ordered(task.source, task.node, line_of(task), owner,
                                                  std::move(*task.memory));
}

admission scheduler::enqueue(const arrival& task, flow& owner, load now) noexcept
{
    if (!now.has_room(limits_) && !life_.has_stopped())
        ++counters_.events.queued_over_bound;
    if (now.has_free_worker())
        allowance_.note_unqueued();
    ++now.tasks;
    window_.note_backlog(room_.without_waiters(now).backlog());

    publish(); // it may have taken a new slot, or the unit of work
    admission result{admission::step::queued, append_any(task, owner)};
    result.is_first_task = task.new_worker && !is_ordered_ && now.backlog() > 0 && now.workers > 1;
    if (result.is_first_task)
        queue_.pin_for_taking(*task.new_worker, result.reserved.at);
    return result;
}

admission scheduler::refuse(errc reason, const task_class& order) noexcept
{
    turn_away(outcome_of(reason), order);
    return {.next = admission::step::refused, .refusal = reason};
}

void scheduler::turn_away(outcome way, const task_class& order) noexcept
{
    counters_.turn_away(way);
    if (way != outcome::spilled)
        count_refusal(order);
    count_offer(order);
}

admission scheduler::overflow(const arrival& task, flow& owner, const load& now, bool is_late,
                              effects& then) noexcept
{
    using enum admission::step;
    const policy& rule = task.when_full ? *task.when_full : queue_options_.when_full();
    caller from = task.from;
    from.must_not_wait |= !life_.is_running();
    from.excess = room_.without_waiters(now).excess(limits_);
    from.max_waiting = max_waiting_;
    from.is_keyed = task.order.is_keyed;
    from.is_paused = life_.is_paused();
    const auto [action, could_not_refuse, allowance] = decide_overflow(rule.type(), from);

    if (is_late && queues(action)) // anywhere else, it may be in time
        return refuse(errc::deadline_exceeded, task.order);
    if (could_not_refuse && !std::exchange(has_reported_handler_, true))
        return {.next = report_could_not_refuse, .policy_name = rule.name()};
    const bool is_thread = action == overflow_action::wait;
    if (action == overflow_action::suspend && !task.has_waited &&
        room_.is_full_for_room(owner.rank, max_waiting_))
        return refuse(errc::full, task.order);
    if ((is_thread || action == overflow_action::suspend) && !task.producer) {
        return {.next = is_thread ? needs_thread_waiter : needs_suspended_waiter,
                .wait_limit = could_not_refuse ? duration::max() : rule.wait_limit()};
    }
    counters_.events.could_not_refuse += could_not_refuse ? 1 : 0;

    switch (action) {
    case overflow_action::queue_over_bound: return enqueue(task, owner, now);
    case overflow_action::run_here:
        ++counters_.events.caller_ran;
        ++counters_.never_queued;
        ++owner.submitted;
        begin_caller_run();
        return {run_here};
    case overflow_action::wait:
    case overflow_action::suspend: {
        waiter& producer = *task.producer;
        producer.awaits_start = allowance == 0 && is_line_too_long(task);
        const reservation reserved = append_any(task, owner);
        producer.rank = owner.rank;
        producer.known_as = reserved.ordered ? &reserved.ordered->producer : nullptr;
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
        turn_away(outcome::spilled, task.order);
        return {.next = spill, .target = policy_target::of(rule)};
    case overflow_action::hand_over:
        turn_away(outcome::rejected, task.order);
        return {.next = hand_over, .refusal = errc::full, .target = policy_target::of(rule)};
    case overflow_action::evict: return evict_for(task, owner, now, then);
    case overflow_action::drop: return refuse(errc::dropped, task.order);
    case overflow_action::reject: break;
    }
    return refuse(errc::full, task.order);
}

// A task that has a worker, or still waits for room, has no place to give up, and one that is being
// built is no older.
admission scheduler::evict_for(const arrival& task, flow& owner, const load& now,
                               effects& then) noexcept
{
    flow& victim = is_ordered_ ? order_.victim_for(owner, queue_.length()) : owner;
    removed_task oldest = evict_from(victim, task, now, then);
    if (!oldest && &victim != &owner) { // it has only handlers, or the tasks of groups
        flow* const named = order_.flows().most_queued(victim.rank);
        if (named && (named->rank < owner.rank || named->queued > owner.queued))
            oldest = evict_from(*named, task, now, then);
        if (!oldest && takes_allowance(task, owner, now))
            return enqueue(task, owner, now);
        if (!oldest)
            oldest = evict_from(owner, task, now, then);
    }
    if (!oldest)
        return refuse(errc::dropped, task.order);
    ++counters_.ended[outcome::dropped];
    ++calls_; // until the old task has been destroyed
    return {.next = admission::step::queued,
            .reserved = append_any(task, owner),
            .evicted = std::move(oldest)};
}

void scheduler::begin_caller_run() noexcept
{
    ++calls_;
    ++counters_.events.running_on_callers;
}

void scheduler::end_caller_run(outcome ending, bool is_worker, effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    ++counters_.ended[ending];
    counters_.events.workers_ran += is_worker && has_run(ending) ? 1 : 0;
    --counters_.events.running_on_callers;
    --calls_;
    if (!observers_.empty() || joiners_ > 0 || !life_.is_running() ||
        !life_.is_run_by(runner::workers))
        settle(then, true);
}

} // namespace spillway::detail
