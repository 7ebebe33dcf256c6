// SPDX-License-Identifier: BSL-1.0

// How a job is ended or stopped early: by cancellation, or by a limit on time.

#include "calls/stop_aside.hpp"
#include "run/intake.hpp"

#include <spillway/detail/job.hpp>

#include <boost/asio/error.hpp>

#include <algorithm>

namespace spillway::detail {

using boost::asio::cancellation_type;

/// Rings at a job's limit on time in the queue, and at its deadline. It holds a reference.
struct expiry
{
    expiry(job& limited, std::shared_ptr<timekeeper> keeper, time_point queue_end) noexcept
        : owner(&limited), queue_end(queue_end), timer(std::move(keeper), ring, this)
    {
    }

    // Whoever would destroy this object meanwhile waits, but for `withdraw` when it succeeds.
    static void ring(void* erased) noexcept
    {
        expiry& self = *static_cast<expiry*>(erased);
        const job_ptr limited = self.owner;
        const bool is_late = has_passed(limited->deadline);
        if (job::withdraw(limited, is_late ? errc::deadline_exceeded : errc::expired))
            return;
        if (!is_late)
            return self.timer.ring_by(limited->deadline);
        limited->origin_pool->guard([&] {
            if (limited->interrupt(cancellation_type::terminal, errc::deadline_exceeded))
                request_stop_aside(*limited->origin_pool, limited->stop_);
        });
    }

    job_ptr owner;
    time_point queue_end;
    alarm timer;
};

void job::arm(duration queue_limit)
{
    if (deadline == never && queue_limit == duration::max()) [[likely]]
        return;
    may_expire = true;
    if (deadline != never)
        expect_deadline();
    const time_point queue_end = later(origin_pool->now(), queue_limit);
    expiry_ = new expiry(*this, origin_pool->keeper, queue_end);
    expiry_->timer.ring_by(std::min(queue_end, deadline));
}

void job::disarm() noexcept
{
    delete std::exchange(expiry_, nullptr);
}

error_code job::reason_not_to_start(time_point time) noexcept
{
    const time_point queue_end = expiry_->queue_end;
    if (deadline == never ||
        !(stop_.stop_possible() || leaves_running_)) // a coroutine has its own timer
        disarm();
    if (time >= deadline)
        return errc::deadline_exceeded;
    if (time >= queue_end)
        return errc::expired;
    core* const queued_in = host_pool.load(std::memory_order_relaxed);
    if (is_forecast && queued_in && queued_in->sched.skips(*this, time))
        return errc::deadline_exceeded;
    return {};
}

bool job::withdraw(job_ptr self, error_code reason) noexcept
{
    if (!self->claim(outcome_of(reason)))
        return false;
    withdraw_job(*self->origin_pool, *self, reason);
    if (core* const host = self->host_pool.load(std::memory_order_acquire);
        host && host != self->origin_pool)
        withdraw_job(*host, *self, reason);
    self->refusal_ = reason;
    finish(std::move(self));
    return true;
}

bool job::interrupt(cancellation_type type, error_code reason)
{
    if (verdict.load(std::memory_order_acquire) != static_cast<unsigned char>(outcome::completed) ||
        delivery_.load(std::memory_order_relaxed) == delivery::at_end)
        return false;
    if (reason != errc::deadline_exceeded)
        pass_on_cancellation(type);
    // The weaker types promise that nothing has happened, which a running task cannot keep.
    if (!(type & cancellation_type::terminal) || is_interrupted_.exchange(true))
        return false;
    delivery found = delivery::open;
    if (leaves_running_ &&
        delivery_.compare_exchange_strong(found, delivery::early, std::memory_order_acq_rel)) {
        refusal_ = reason;
        deliver(this);
    }
    return true;
}

bool job::cancel()
{
    const error_code reason = boost::asio::error::operation_aborted;
    if (withdraw(this, reason))
        return true;
    interrupt(cancellation_type::terminal, reason);
    if (verdict.load(std::memory_order_acquire) == static_cast<unsigned char>(outcome::completed))
        stop_.request_stop();
    return false;
}

void job::cancel_without_blocking(cancellation_type type)
{
    // The request's own timer may be a moment ahead of this job's.
    if (!type || has_passed(dropped_deadline_))
        return;
    const error_code reason = has_passed(deadline)
                                  ? error_code(errc::deadline_exceeded)
                                  : error_code(boost::asio::error::operation_aborted);
    if (!withdraw(this, reason) && interrupt(type, reason))
        request_stop_aside(*origin_pool, stop_);
}

} // namespace spillway::detail
