// SPDX-License-Identifier: BSL-1.0

// Producers that wait for room: threads and suspended operations, in one line.

#include "core.hpp"
#include "job_chain.hpp"

#include <algorithm>

namespace spillway::detail {
namespace {

// Waking a thread for each free place would cost a flood two context switches a task. So for this
// long a thread waits until the queue is half empty, and only then for the first free place.
constexpr std::chrono::milliseconds batching_time(1);

// How often a waiting worker checks that its own pool still runs and that no cycle has formed.
constexpr std::chrono::milliseconds review_interval(10);

} // namespace

waiter_list& core::list_of(const waiter& producer) noexcept
{
    if (producer.wants_permit)
        return permit_waiters_;
    return producer.allowance > 0 ? posters_ : waiters_;
}

void core::set_alert() noexcept
{
    std::uint64_t ticket = waiters_.empty() ? task_queue::no_alert : waiters_.front().alert_ticket;
    for (const waiter& poster : posters_)
        ticket = std::min(ticket, poster.alert_ticket);
    queue_.alert_from(ticket);
}

void core::enrol(waiter& producer) noexcept
{
    producer.waiting = true;
    list_of(producer).push_back(producer);
    if (producer.time_limit)
        producer.time_limit->ring_by(producer.deadline);
}

// Called before the task is published, so the worker that takes it is sure to get the alert.
void core::enrol_for_room(waiter& producer, std::uint64_t ticket) noexcept
{
    ++counters_.waited;
    producer.ticket = ticket;
    if (producer.is_thread)
        producer.alert_ticket =
            ticket - std::min(ticket, (limits_.capacity + producer.allowance) / 2 + 1);
    enrol(producer);
    if (waiters_.size() == 1 || producer.allowance > 0)
        set_alert();
}

void core::release(waiter& producer, released_waiters& released) noexcept
{
    waiter_list& list = list_of(producer);
    list.erase(list.iterator_to(producer));
    producer.waiting = false;
    if (producer.owner)
        (producer.wants_permit ? producer.owner->permit_waiter_ : producer.owner->waiter_) =
            nullptr;
    released.add(producer);
}

bool core::has_room_for(const waiter& producer) const noexcept
{
    // Follow-ups may keep the pool full for ever, but not the head of the queue.
    if (producer.ticket < queue_.head_ticket() + (limits_.capacity > 0 ? 1 : 0))
        return true;
    return without_waiters(current_load()).has_room(limits_, producer.allowance) ||
           phase_ == phase::stopped;
}

void core::admit_waiters(released_waiters& released) noexcept
{
    // The alert is set before the check, so room that appears after the check raises it.
    const auto is_admissible = [this](const waiter& producer) { return has_room_for(producer); };
    for (;;) {
        set_alert();
        if (!waiters_.empty() && is_admissible(waiters_.front())) {
            release(waiters_.front(), released);
        } else if (const auto poster = std::ranges::find_if(posters_, is_admissible);
                   poster != posters_.end()) {
            ++counters_.queued_over_bound;
            release(*poster, released);
        } else {
            return;
        }
        note_backlog(current_load());
    }
}

void core::admit_waiters() noexcept
{
    released_waiters released;
    const door_lock lock(door_);
    admit_waiters(released);
}

// Returns the waiter's job, for the caller to refuse once the door is unlocked; or null if a worker
// has just taken it, and so it is admitted after all.
job_ptr core::refuse_waiter(waiter& producer, errc reason, released_waiters& released) noexcept
{
    job_ptr refused = producer.wants_permit ? job_ptr(producer.owner, false)
                                            : take_out(*producer.owner, released);
    if (producer.waiting)
        release(producer, released);
    if (refused) {
        producer.refusal = reason;
        not_queued_ += producer.wants_permit ? 1 : 0;
        ++ended_[outcome::rejected];
    }
    return refused;
}

// Handlers cannot be refused, and go on waiting.
void core::refuse_waiters(door_lock& lock) noexcept
{
    released_waiters released;
    job_chain refused;
    for (waiter_list* list : {&permit_waiters_, &waiters_}) {
        for (auto next = list->begin(); next != list->end();) {
            waiter& producer = *next++;
            if (!producer.owner)
                continue;
            if (job_ptr removed = refuse_waiter(producer, errc::closed, released))
                refused.push(std::move(removed));
        }
    }
    admit_waiters(released);

    lock.unlock();
    released.tell();
    while (job_ptr next = refused.pop()) {
        report_refusal(errc::closed, *next);
        job::refuse(std::move(next), errc::closed);
    }
    lock.lock();
}

// Unlocks.
error_code core::wait_for_room(door_lock& lock, const request& arrival, duration limit,
                               std::uint64_t allowance)
{
    wait_edge edge(*this, wait_edge::any_worker);
    if (edge.closes_cycle()) {
        ++counters_.queued_over_bound;
        enqueue(lock, arrival.source);
        return {};
    }

    waiter producer;
    producer.is_thread = true;
    producer.allowance = allowance;
    producer.at = this; // the pool may be destroyed as soon as the task has run
    try {
        enqueue(lock, arrival.source, &producer);
    } catch (...) {
        if (!lock.owns_lock()) // it is enrolled, and must not be left dangling
            await_release(producer, edge, limit);
        throw;
    }
    return await_release(producer, edge, limit);
}

error_code core::await_release(waiter& producer, wait_edge& edge, duration limit) noexcept
{
    const time_point start = now();
    const time_point deadline = later(start, limit);
    thread_local constinit spin_habit habit;
    if (habit.wants_to_spin())
        habit.spin([&] { return producer.released.is_set(); });

    for (time_point review = start + batching_time;
         !producer.released.wait_until(std::min(review, deadline));
         review = edge.from() ? now() + review_interval : never) {
        const bool must_go = edge.from() && (edge.from()->has_stopped() || edge.closes_cycle());
        job_ptr refused;
        {
            released_waiters released;
            door_lock lock(door_);
            producer.alert_ticket = 0;
            admit_waiters(released);
            if (producer.waiting && must_go) {
                ++counters_.queued_over_bound;
                release(producer, released);
            } else if (producer.waiting && now() >= deadline) {
                refused = refuse_waiter(producer, errc::full, released);
            }
            admit_waiters(released);
            settle(lock);
        }
        if (refused)
            report_refusal(errc::full, *refused);
    }
    return producer.refusal;
}

std::unique_ptr<waiter> core::make_suspended(duration limit)
{
    auto producer = std::make_unique<waiter>();
    if (limit != duration::max()) {
        producer->at = this;
        producer->deadline = later(now(), limit);
        producer->time_limit.emplace(timekeeper_, on_wait_limit, producer.get());
    }
    return producer;
}

// Unlocks.
error_code core::suspend(door_lock& lock, const request& arrival, duration limit)
{
    if (!arrival.has_waited && waiters_.size() >= options_.max_waiting)
        return turn_away(lock, errc::full, arrival);
    auto producer = make_suspended(limit);
    enqueue(lock, arrival.source, producer.get());
    static_cast<void>(producer.release()); // the list has it
    return {};
}

// Whoever releases a waiter waits for this function before freeing it.
void core::on_wait_limit(void* suspended) noexcept
{
    waiter& producer = *static_cast<waiter*>(suspended);
    const core_ptr self = producer.at;
    job_ptr refused;
    {
        released_waiters released;
        door_lock lock(self->door_);
        self->admit_waiters(released);
        if (producer.waiting)
            refused = self->refuse_waiter(producer, errc::full, released);
        self->admit_waiters(released);
        self->settle(lock);
    }
    if (refused) {
        self->report_refusal(errc::full, *refused);
        job::refuse(std::move(refused), errc::full);
    }
}

} // namespace spillway::detail
