// SPDX-License-Identifier: BSL-1.0

#include "groups/group_affairs.hpp"

#include "base/endings.hpp"
#include "calls/late_error.hpp"
#include "calls/stop_aside.hpp"
#include "run/core.hpp"

#include <boost/asio/error.hpp>

namespace spillway::detail {

void group_affairs::cancel(error_code reason, bool without_blocking) noexcept
{
    std::unique_lock lock(lock_);
    if (group_.is_cancelled_.exchange(true, std::memory_order_relaxed))
        return;
    reason_ = reason;
    std::stop_source stop = stop_;
    lock.unlock();

    while (const auto queued = take_job())
        queued->withdraw();
    if (without_blocking)
        request_stop_aside(*pool_, std::move(stop));
    else
        stop.request_stop();
}

// A group with no task has nothing to be late for, and its waiter may be taking its result.
bool group_affairs::enter_if_busy() noexcept
{
    std::size_t seen = group_.pending_.load(std::memory_order_relaxed);
    while (seen != 0 && !group_.pending_.compare_exchange_weak(seen, seen + group_state::one)) {
    }
    return seen != 0;
}

outcome group_affairs::judge() noexcept
{
    const std::lock_guard lock(lock_);
    if (has_passed(deadline_))
        return stopped_by_deadline;
    return group_.is_cancelled() ? stopped_by_cancellation : outcome::failed;
}

void group_affairs::fail(std::exception_ptr error) noexcept
{
    std::unique_lock lock(lock_);
    const bool was_cancelled = group_.is_cancelled();
    const bool is_late = has_passed(deadline_);
    lock.unlock();
    if (was_cancelled && is_mere_cancellation(error))
        return;
    if (is_late)
        error = as_late_error(error);

    lock.lock();
    if (!error_)
        std::swap(error_, error);
    lock.unlock();
    cancel(boost::asio::error::operation_aborted, false);
    if (error)
        pool_->report(error);
}

void group_affairs::limit_to(time_point deadline)
{
    if (has_passed(deadline))
        return cancel(errc::deadline_exceeded, true);
    {
        const std::lock_guard lock(lock_);
        if (deadline >= deadline_)
            return;
        deadline_ = deadline;
    }
    std::call_once(has_alarm_, [this] {
        alarm_.emplace(
            pool_->keeper,
            [](void* self) noexcept { static_cast<group_affairs*>(self)->on_alarm(); }, this);
    });
    alarm_->ring_by(deadline);
}

void group_affairs::on_alarm() noexcept
{
    std::unique_lock lock(lock_);
    const time_point deadline = deadline_;
    if (!has_passed(deadline)) {
        lock.unlock();
        if (deadline != never) // it was set for an earlier round of tasks
            alarm_->ring_by(deadline);
    } else if (enter_if_busy()) {
        lock.unlock();
        cancel(errc::deadline_exceeded, true);
        group_.leave();
    } else {
        deadline_ = never; // its tasks were in time, and it must not hide a later one
    }
}

void group_affairs::pool_cancellation::operator()() const noexcept
{
    if (!self->enter_if_busy())
        return;
    self->cancel(boost::asio::error::operation_aborted, false);
    self->group_.leave();
}

void group_affairs::follow_pool()
{
    const std::lock_guard following(following_);
    const stop_sources sources = pool_->sched.sources();
    std::stop_token closing = sources.closing.get_token();
    if (closing == pool_closing_)
        return;
    on_pool_cancel_.emplace(sources.cancelling.get_token(), pool_cancellation{this});
    const std::lock_guard lock(lock_);
    pool_closing_.swap(closing);
}

std::stop_token group_affairs::stop_token()
{
    std::stop_source fresh(std::nostopstate);
    std::unique_lock lock(lock_);
    // A pool that has closed may have been restarted, with new sources.
    if (!pool_closing_.stop_possible() || pool_closing_.stop_requested()) {
        lock.unlock();
        follow_pool();
        lock.lock();
    }
    if (!stop_.stop_possible()) {
        lock.unlock();
        fresh = std::stop_source();
        lock.lock();
        if (group_.is_cancelled())
            fresh.request_stop();
        if (!stop_.stop_possible())
            stop_.swap(fresh);
    }
    return stop_.get_token();
}

bool group_affairs::add_job(group_job& added) noexcept
{
    const std::lock_guard lock(lock_);
    if (!group_.is_cancelled() && !added.has_ended)
        jobs_.push_back(added);
    return !group_.is_cancelled();
}

void group_affairs::remove_job(group_job& ended) noexcept
{
    const std::lock_guard lock(lock_);
    ended.has_ended = true;
    ended.hook.unlink();
}

boost::intrusive_ptr<group_job> group_affairs::take_job() noexcept
{
    const std::lock_guard lock(lock_);
    if (jobs_.empty())
        return nullptr;
    boost::intrusive_ptr<group_job> first(&jobs_.front());
    jobs_.pop_front();
    return first;
}

void group_affairs::listen(listener& waiting) noexcept
{
    std::unique_lock lock(lock_);
    std::size_t seen = group_.pending_.load(std::memory_order_acquire);
    while (seen != 0 &&
           !group_.pending_.compare_exchange_weak(seen, seen | group_state::has_listeners)) {
    }
    if (seen != 0)
        return listeners_.push_back(waiting);
    waiting.on_end(take_result(lock));
}

bool group_affairs::tell_listeners() noexcept
{
    std::unique_lock lock(lock_);
    std::size_t last = group_state::one | group_state::has_listeners;
    if (!group_.pending_.compare_exchange_strong(last, 0))
        return false;
    listener_list waiting;
    waiting.swap(listeners_);
    tell_all(waiting, take_result(lock));
    return true;
}

std::exception_ptr group_affairs::take_result() noexcept
{
    std::unique_lock lock(lock_);
    return take_result(lock);
}

// It unlocks, and from then on this object may be gone.
std::exception_ptr group_affairs::take_result(std::unique_lock<spin_lock>& lock) noexcept
{
    deadline_ = never;
    if (!group_.is_cancelled_.exchange(false, std::memory_order_relaxed)) {
        lock.unlock();
        return nullptr;
    }
    const core_ptr state = pool_;
    const std::exception_ptr error = std::exchange(error_, nullptr);
    const error_code reason = reason_;
    const std::stop_source used = std::exchange(stop_, std::stop_source(std::nostopstate));
    lock.unlock();
    return error ? error : as_exception(reason, *state);
}

} // namespace spillway::detail
