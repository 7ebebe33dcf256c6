// SPDX-License-Identifier: BSL-1.0

// Carries out what the policy says of a task that finds the pool full.

#include "core.hpp"
#include "policy_target.hpp"
#include "task_access.hpp"

#include <boost/asio/prefer.hpp>
#include <boost/asio/require.hpp>

namespace spillway::detail {

// Unlocks; or returns nothing, with the door locked, if admission has to start again.
std::optional<error_code> core::overflow(door_lock& lock, const request& arrival, load now)
{
    const policy& rule = arrival.when_full ? *arrival.when_full : options_.queue.when_full();
    caller from = calling_thread(arrival.way);
    from.must_not_wait |= phase_ == phase::held;
    from.has_spilled = arrival.has_spilled;
    from.excess = without_waiters(now).excess(limits_);
    from.max_waiting = options_.max_waiting;
    const auto [action, could_not_refuse, allowance] = decide_overflow(rule.type(), from);

    if (could_not_refuse && !std::exchange(reported_could_not_refuse_, true)) {
        const char* const policy_name = rule.name();
        lock.unlock();
        report_could_not_refuse(policy_name);
        lock.lock();
        return std::nullopt;
    }
    counters_.could_not_refuse += could_not_refuse ? 1 : 0;

    switch (action) {
    case overflow_action::queue_over_bound:
        ++counters_.queued_over_bound;
        ++now.tasks;
        note_backlog(now);
        enqueue(lock, arrival.source);
        break;
    case overflow_action::run_here:
        ++counters_.caller_ran;
        ++not_queued_;
        if (arrival.way == route::executor && rule.type() == policy::kind::caller_runs)
            open_lanes();
        run_outside_queue(lock, arrival.source);
        break;
    case overflow_action::wait:
        return wait_for_room(lock, arrival, could_not_refuse ? duration::max() : rule.wait_limit(),
                             allowance);
    case overflow_action::suspend: return suspend(lock, arrival, rule.wait_limit());
    case overflow_action::spill: return spill(lock, arrival, rule);
    case overflow_action::hand_over: hand_over(lock, arrival, rule); break;
    case overflow_action::evict: return evict_for(lock, arrival);
    case overflow_action::reject: return turn_away(lock, errc::full, arrival);
    case overflow_action::drop: return turn_away(lock, errc::dropped, arrival);
    }
    return error_code();
}

// Unlocks.
error_code core::turn_away(door_lock& lock, errc reason, const request& arrival) noexcept
{
    ++not_queued_;
    ++ended_[outcome_of(reason)];
    lock.unlock();
    if (arrival.owner)
        report_refusal(reason, *arrival.owner);
    else if (arrival.built)
        report_refusal(reason, arrival.source.type->context_of(arrival.built));
    else // the task would have had its caller's context
        call_hook(options_.on_refusal, error_code(reason));
    return reason;
}

// Unlocks.
error_code core::spill(door_lock& lock, request arrival, const policy& rule)
{
    const auto target = rule.target_;
    ++not_queued_;
    ++ended_[outcome::spilled];
    lock.unlock();
    if (arrival.owner)
        arrival.owner->spilled_to_ = target;

    if (target->executor_pool) {
        arrival.when_full = nullptr;
        arrival.has_spilled = true;
        return of(*target->executor_pool).admit(arrival);
    }
    // Tracked, so that a pool behind a strand or an adapter cannot make it wait or spill again.
    boost::asio::prefer(
        boost::asio::require(target->executor, boost::asio::execution::blocking.never),
        boost::asio::execution::outstanding_work.tracked)
        .execute([origin = core_ptr(this), spilled = task_access::build(arrival.source)]() mutable {
            task_frame frame(nullptr);
            try {
                spilled();
            } catch (...) {
                origin->report_task_failure(frame);
            }
        });
    return {};
}

// Unlocks.
void core::hand_over(door_lock& lock, const request& arrival, const policy& rule)
{
    const auto target = rule.target_;
    turn_away(lock, errc::full, arrival);
    task refused = task_access::build(arrival.source);
    // If the handler runs the task, that is nested in whatever this thread is running.
    const task_frame frame(this_thread.top ? this_thread.top->owner : nullptr);
    guard([&] { target->handler(std::move(refused), *owner()); });
}

// Unlocks; or returns nothing, with the door locked, if admission has to start again.
std::optional<error_code> core::evict_for(door_lock& lock, const request& arrival)
{
    task_queue::reader reader;
    // A task that still waits for room has no place to give up.
    const task_queue::entry oldest = queue_.remove_oldest_own(
        reader, waiters_.empty() ? queue_.tickets() : waiters_.front().ticket);
    if (!oldest)
        return turn_away(lock, errc::dropped, arrival);
    if (!oldest.type) {
        lock.unlock();
        back_off(sleeping_round);
        lock.lock();
        return std::nullopt;
    }

    ++ended_[outcome::dropped];
    released_waiters released;
    if (oldest.type->kind == task_kind::job)
        note_removed(*stored_job(oldest.found->storage()), released);

    // The new task takes the place before the door opens, and the old one goes afterwards.
    const core_ptr keep_alive(this);
    std::exception_ptr not_queued;
    try {
        enqueue(lock, arrival.source);
    } catch (...) {
        not_queued = std::current_exception();
        if (lock.owns_lock())
            lock.unlock();
    }
    released.tell();
    refuse_queued(*oldest.type, oldest.found->storage(), errc::dropped);
    queue_.release(reader);
    if (not_queued)
        std::rethrow_exception(not_queued);
    return error_code();
}

} // namespace spillway::detail
