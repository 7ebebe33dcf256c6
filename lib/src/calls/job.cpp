// SPDX-License-Identifier: BSL-1.0

#include "base/interruption.hpp"
#include "run/intake.hpp"
#include "run/wait_graph.hpp"

#include <spillway/detail/job.hpp>

#include <boost/asio/error.hpp>

namespace spillway::detail {

/// A job's limit on time in the queue. It holds a reference until the job is claimed.
struct expiry
{
    expiry(job& limited, std::shared_ptr<timekeeper> keeper, time_point deadline) noexcept
        : owner(&limited), deadline(deadline), timer(std::move(keeper), ring, &limited)
    {
    }

    static void ring(void* limited) noexcept
    {
        job::withdraw(static_cast<job*>(limited), errc::expired);
    }

    job_ptr owner;
    time_point deadline;
    alarm timer;
};

job::job(needs what) : needs_(what) {}

job::~job()
{
    if (core* const host = host_pool.load(std::memory_order_relaxed); host && host != origin_pool)
        intrusive_ptr_release(host);
}

void job::start(job_ptr self, pool& target, route way, const call_options& call, bool has_waited)
{
    core& state = core::of(target);
    job& arrival = *self;
    arrival.origin_pool = &state;
    arrival.context_ = context::current();
    if (arrival.needs_ == needs::worker_and_stop_token ||
        (arrival.needs_ == needs::worker && state.fixed().interrupt_on_cancel))
        arrival.stop_ = std::stop_source();

    const duration limit = call.max_queue_time().value_or(state.fixed().max_queue_time);
    if (limit != duration::max()) {
        const time_point deadline = later(now(), limit);
        arrival.expiry_ = new expiry(arrival, state.keeper, deadline);
        arrival.expiry_->timer.ring_by(deadline);
    }

    const policy* const when_full = call.when_full() ? &*call.when_full() : nullptr;
    const bool needs_permit =
        arrival.needs_ == needs::permit || arrival.needs_ == needs::worker_and_permit;
    error_code refusal;
    try {
        refusal = needs_permit ? offer_job_with_permit(state, self, when_full)
                               : offer_job(state, self, way, when_full, has_waited);
    } catch (...) {
        // The caller hears through the exception, unless the job has ended in some other way.
        if (!self || !arrival.claim(outcome::rejected))
            return state.report(std::current_exception());
        arrival.disarm();
        throw;
    }
    if (!refusal)
        return;
    // A job that waited and timed out has left `self`, but `submit` still holds its future.
    refuse(self ? std::move(self) : job_ptr(&arrival), refusal);
    if (way == route::submit && (refusal == errc::full || refusal == errc::closed))
        throw refused(refusal, state.describe());
}

bool job::claim(outcome ending) noexcept
{
    unsigned char expected = unclaimed;
    return verdict.compare_exchange_strong(expected, static_cast<unsigned char>(ending),
                                           std::memory_order_acq_rel);
}

void job::disarm() noexcept
{
    delete std::exchange(expiry_, nullptr);
}

void job::refuse(job_ptr self, error_code reason) noexcept
{
    if (!self->claim(outcome_of(reason)))
        return;
    self->disarm();
    self->refusal_ = reason;
    finish(std::move(self));
}

bool job::withdraw(job_ptr self, error_code reason) noexcept
{
    if (!self->claim(outcome_of(reason)))
        return false;
    self->disarm();
    withdraw_job(*self->origin_pool, *self, reason);
    if (core* const host = self->host_pool.load(std::memory_order_acquire);
        host && host != self->origin_pool)
        withdraw_job(*host, *self, reason);
    self->refusal_ = reason;
    finish(std::move(self));
    return true;
}

bool job::cancel(boost::asio::cancellation_type type)
{
    if (!type)
        return false;
    if (withdraw(this, boost::asio::error::operation_aborted))
        return true;
    if (verdict.load(std::memory_order_acquire) == static_cast<unsigned char>(outcome::completed))
        request_stop(type);
    return false;
}

void job::request_stop(boost::asio::cancellation_type type)
{
    // The weaker types promise that nothing has happened, which a running task cannot keep.
    if (!!(type & boost::asio::cancellation_type::terminal))
        stop_.request_stop();
}

void job::run_if_queued_here()
{
    if (core* const host = host_pool.load(std::memory_order_acquire);
        host && host->is_run_by_this_thread())
        run_if_queued(*host, *this);
}

job::run_result job::run() noexcept
{
    if (!claim(outcome::completed))
        return {static_cast<outcome>(verdict.load(std::memory_order_relaxed)), false};
    const bool has_expired = expiry_ && now() >= expiry_->deadline;
    disarm();
    if (has_expired) {
        refusal_ = errc::expired;
        return {outcome::expired, true};
    }

    if (needs_ == needs::worker_and_permit) {
        // The coroutine ends the job, perhaps at once and on another thread.
        try {
            invoke({});
            return {outcome::completed, false};
        } catch (...) {
            origin_pool->report(std::current_exception());
            return {outcome::failed, false};
        }
    }

    try {
        const awaited_task mark(this);
        const context_scope scope(std::move(context_));
        try {
            if (stop_.stop_possible())
                invoke_stoppably();
            else
                invoke({});
        } catch (...) {
            exception_ = std::current_exception();
            context_ = scope.values();
        }
        destroy_function();
    } catch (...) { // from a propagator
        exception_ = std::current_exception();
    }
    return {exception_ ? outcome::failed : outcome::completed, true};
}

void job::invoke_stoppably()
{
    const std::stop_callback on_pool_cancel(current_stop_token(), [this] { stop_.request_stop(); });

    // A task that runs inside another shares its thread, and an interruption could hit either.
    worker* const self = this_thread.self;
    if (!self || !self->owner->fixed().interrupt_on_cancel)
        return invoke(stop_.get_token());
    if (this_thread.top->depth > 0) {
        const boost::this_thread::disable_interruption uninterrupted;
        return invoke(stop_.get_token());
    }

    struct interruption_eater
    {
        ~interruption_eater() { drop_interruption(); }
    } const eater; // runs after the callback is gone, so that none reaches the next task
    const std::stop_callback interrupt(stop_.get_token(), [self] { self->thread.interrupt(); });
    invoke(stop_.get_token());
}

void job::finish(job_ptr self) noexcept
{
    job& ended = *self;
    ended.destroy_function();
    if (ended.needs_ != needs::permit || ended.refusal_)
        ended.held_permit.release();
    if (!ended.exception_ && !ended.context_.empty()) {
        context released;
        const std::lock_guard lock(ended.origin_pool->job_context_lock);
        std::swap(released, ended.context_);
    }
    ended.deliver(std::move(self));
}

context job::context_before_run() const noexcept
{
    const std::lock_guard lock(origin_pool->job_context_lock);
    return context_;
}

std::exception_ptr job::take_failure() noexcept
{
    if (!refusal_)
        return std::exchange(exception_, nullptr);
    try {
        if (refusal_.category() == refusal_category())
            return std::make_exception_ptr(refused(refusal_, origin_pool->describe()));
        return std::make_exception_ptr(
            boost::system::system_error(refusal_, origin_pool->describe()));
    } catch (...) {
        return std::current_exception();
    }
}

void job::report(const std::exception_ptr& error) const noexcept
{
    origin_pool->report_in(context_, error);
}

void job::report_to(core& reporter, const std::exception_ptr& error) noexcept
{
    reporter.report(error);
}

std::stop_token current_stop_token() noexcept
{
    const task_frame* const frame = this_thread.top;
    return frame && frame->owner ? frame->owner->sched.sources().cancelling.get_token()
                                 : std::stop_token();
}

} // namespace spillway::detail
