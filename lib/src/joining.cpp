// SPDX-License-Identifier: BSL-1.0

// The calls that wait until a pool is idle or has stopped.

#include "core.hpp"

namespace spillway::detail {

// How long past its limit `join` waits for a pool that seems to have no work left.
constexpr std::chrono::milliseconds leaving_time(100);

bool core::is_idle() const noexcept
{
    if (callers_ > 0 || queue_.done() != queue_.tickets() + bypassed_)
        return false;
    return queue_.read_totals().lingering == 0;
}

bool core::is_idle_or_stopped() const noexcept
{
    return is_idle() || has_terminated();
}

template <std::size_t Permits>
bool core::is_drained_or_stopped() const noexcept
{
    return (is_idle() && permits_held_ <= Permits) || has_ceased();
}

bool core::is_released() const noexcept
{
    return phase_ != phase::held;
}

bool core::is_not_stopping() const noexcept
{
    return phase_ != phase::stopped || has_terminated();
}

void core::require_outside(const char* call) const
{
    if (task_frame::on_stack(*this))
        throw std::logic_error(describe() + ": " + call +
                               " was called from one of its own tasks, and would wait for itself");
}

// Returns whether the condition held at some moment before the deadline.
bool core::await(door_lock& lock, condition wanted, time_point deadline) noexcept
{
    shut_lanes();
    observer self{{}, wanted, {}};
    observers_.push_back(self);
    settle(lock);
    lock.unlock();
    {
        const wait_edge edge(*this, wait_edge::every_worker);
        self.met.wait_until(deadline);
    }
    lock.lock();
    observers_.erase(observers_.iterator_to(self));
    return self.met.is_set();
}

void core::notify_observers() noexcept
{
    for (observer& waiting : observers_) {
        if (!waiting.met.is_set() && (this->*waiting.wanted)())
            waiting.met.set();
    }
}

bool core::join(time_point deadline)
{
    release_hold();
    door_lock lock(door_);
    ++joiners_;
    if (limits_.max_threads == 0 && threads_ == 0 && deadline == never && !this_thread.self) {
        // Nobody else would run the work. The observer makes `settle` look for its end.
        observer self{{}, &core::has_terminated, {}};
        observers_.push_back(self);
        lock.unlock();
        attach();
        lock.lock();
        observers_.erase(observers_.iterator_to(self));
    }
    halt_if_reactor_stopped(lock);
    bool joined = await(lock, &core::has_terminated, deadline);
    // The limit is on the work, and not on a signal of ours or the workers' leaving.
    const bool may_be_ending = phase_ == phase::stopped || pending_signals() > 0;
    if (!joined && may_be_ending && is_idle() && tracked_.load(std::memory_order_acquire) == 0 &&
        workers_in_handlers() == 0)
        joined = await(lock, &core::has_terminated, now() + leaving_time);
    if (!joined && ran_out_of_work_)
        joined = await(lock, &core::has_terminated, never);
    if (--joiners_ == 0)
        keep_reactor_running();
    lock.unlock();
    if (joined)
        join_departed();
    return joined;
}

void core::wait_idle()
{
    door_lock lock(door_);
    await(lock, &core::is_idle_or_stopped, never);
}

bool core::wait_drained(time_point deadline, bool caller_has_permit)
{
    door_lock lock(door_);
    return await(
        lock, caller_has_permit ? &core::is_drained_or_stopped<1> : &core::is_drained_or_stopped<0>,
        deadline);
}

void core::count_inside_drain(int change) noexcept
{
    const door_lock lock(door_);
    inside_drains_ += change;
    notify_observers();
}

void core::wait_for_crew_to_leave() noexcept
{
    door_lock lock(door_);
    await(lock, &core::has_crew_of<0>, never);
}

} // namespace spillway::detail
