// SPDX-License-Identifier: BSL-1.0

#include "core.hpp"

namespace spillway {

void permit::release() noexcept
{
    if (const detail::core_ptr owner = std::exchange(owner_, nullptr))
        owner->release_permit();
}

namespace detail {

bool core::caller_holds_permit() const noexcept
{
    const auto* const held = static_cast<const std::atomic<bool>*>(find_in_context(spawn_key_));
    return held && held->load(std::memory_order_relaxed);
}

permit core::try_acquire_permit()
{
    const door_lock lock(door_);
    if (closed_ || permits_held_ == options_.permits)
        return {};
    ++permits_held_;
    return permit(this);
}

// A job's permit is set only under the door. Whoever cancels the job passes through the door after
// claiming it, so either the permit is there to be released or it is never given.
error_code core::admit_with_permit(job_ptr& arrival, const policy* when_full)
{
    const bool wants_only_permit = arrival->needs_ == job::needs::permit;
    const bool is_nested = !wants_only_permit && caller_holds_permit();

    const request refused{.owner = arrival.get()};
    door_lock lock(door_);
    if (closed_)
        return turn_away(lock, errc::closed, refused);
    if (arrival->verdict_.load(std::memory_order_acquire) != job::unclaimed)
        return turn_away(lock, errc::expired, refused);
    if (permits_held_ < options_.permits) {
        ++permits_held_;
        arrival->permit_ = permit(this);
        lock.unlock();
        if (!wants_only_permit)
            return offer_job(*this, arrival, route::async, when_full);
        job::refuse(std::move(arrival), {});
        return {};
    }

    const policy& rule = when_full ? *when_full : options_.queue.when_full();
    const bool waits =
        decide_overflow(rule.type(), {.way = route::async}).action == overflow_action::suspend;
    if (!waits || is_nested || permit_waiters_.size() >= options_.max_waiting)
        return turn_away(lock, errc::full, refused);

    waiter& producer = *make_suspended(rule.wait_limit()).release();
    producer.wants_permit = true;
    producer.owner = arrival.detach();
    producer.owner->permit_waiter_ = &producer;
    enrol(producer);
    return {};
}

void core::release_permit() noexcept
{
    job_ptr next;
    time_point deadline = never;
    {
        released_waiters released;
        const door_lock lock(door_);
        if (permit_waiters_.empty()) {
            --permits_held_;
            notify_observers();
            return;
        }
        next = {permit_waiters_.front().owner, false};
        next->permit_ = permit(this);
        deadline = permit_waiters_.front().deadline;
        release(permit_waiters_.front(), released);
    }

    error_code refusal;
    try {
        // One limit covers the wait for a permit and the wait for room.
        const policy keep_waiting =
            deadline == never ? spillway::wait_for_room
                              : wait_for_room_up_to(std::max(deadline - now(), duration()));
        if (next->needs_ != job::needs::permit)
            refusal = offer_job(*this, next, route::async, &keep_waiting, true);
    } catch (...) {
        report(std::current_exception());
        refusal = errc::dropped;
    }
    if (next)
        job::refuse(std::move(next), refusal);
}

} // namespace detail
} // namespace spillway
