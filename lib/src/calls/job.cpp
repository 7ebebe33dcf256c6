// SPDX-License-Identifier: BSL-1.0

#include "base/access.hpp"
#include "base/endings.hpp"
#include "base/interruption.hpp"
#include "calls/late_error.hpp"
#include "context/request_terms.hpp"
#include "run/intake.hpp"
#include "run/wait_graph.hpp"

#include <spillway/detail/job.hpp>
#include <spillway/detail/key_scope.hpp>

#include <boost/asio/error.hpp>

#include <stdexcept>

namespace spillway::detail {

namespace {

bool is_own_coroutines_key(const key_line* key) noexcept
{
    const auto& own = current_terms().own_key;
    return own && own->load(std::memory_order_relaxed) == key;
}

std::logic_error own_key_error(const core& state)
{
    return std::logic_error(
        state.describe() +
        ": a task waits for a later one with its own in_order key, which could never start");
}

} // namespace

job::job(needs what, bool is_awaited) : needs_(what), is_awaited_(is_awaited) {}

job::~job()
{
    if (core* const host = host_pool.load(std::memory_order_relaxed); host && host != origin_pool)
        intrusive_ptr_release(host);
}

void job::start(job_ptr self, pool& target, route way, const call_options& call, bool has_waited)
{
    core& state = core::of(target);
    const request_options& given = access::request(call);
    if (self->is_awaited_) {
        context outer = context::current();
        if (given.drops_deadline)
            self->dropped_deadline_ = terms_in(outer).deadline;
        self->context_ = for_call(given, std::move(outer), state.sched.clock());
    } else {
        self->context_ = for_background_call(given, state.sched.clock());
    }
    self->prepare(state, call);
    if (self->key && self->resumes_coroutine_ && is_own_coroutines_key(self->key)) {
        self->exception_ = std::make_exception_ptr(own_key_error(state));
        self->claim(outcome::rejected);
        return finish(std::move(self));
    }
    const error_code refusal = offer(std::move(self), way, call, has_waited);
    if (way == route::submit && (refusal == errc::full || refusal == errc::closed))
        throw refused(refusal, state.describe());
}

void job::prepare(core& target, const call_options& call)
{
    const request_terms& terms = terms_in(context_);
    origin_pool = &target;
    deadline = is_of_group ? never : terms.deadline;
    rank = terms.rank;
    tenant = terms.tenant;
    label_ = terms.label;
    is_forecast = deadline != never && !needs_permit();
    if (is_forecast)
        most_needed = 2 * target.labels.longest_run(label());
    leaves_running_ = call.leaves_running();
    if (access::key(call)) {
        line = target.keys.line_of(access::key(call));
        key = line.get();
    }
    if (is_awaited_ && !call.when_full())
        stays = patience::by_pools_policy;
    else if (is_awaited_ && refuses(call.when_full()->type()))
        stays = patience::limited;
    if (needs_ == needs::worker_and_stop_token ||
        (needs_ == needs::worker && target.fixed().interrupt_on_cancel))
        stop_ = std::stop_source();
}

error_code job::offer(job_ptr self, route way, const call_options& call, bool has_waited)
{
    job& arrival = *self;
    core& state = *arrival.origin_pool;
    const policy* const when_full = call.when_full() ? &*call.when_full() : nullptr;
    error_code refusal;
    if (has_passed(arrival.deadline)) {
        refusal = refuse_late_job(state, arrival);
    } else {
        arrival.arm(call.max_queue_time().value_or(
            state.sched.hint().max_queue_time.load(std::memory_order_relaxed)));
        try {
            refusal = arrival.needs_permit() ? offer_job_with_permit(state, self, when_full)
                                             : offer_job(state, self, way, when_full, has_waited);
        } catch (...) {
            // The caller hears through the exception, unless the job has ended in some other way.
            if (self && arrival.claim(outcome::rejected)) {
                arrival.disarm();
                if (arrival.key)
                    state.apply(&scheduler::leave_line, arrival);
                throw;
            }
            state.report(std::current_exception());
        }
    }
    // A job that waited and timed out has left `self`, but its caller still holds a reference.
    if (refusal)
        refuse(self ? std::move(self) : job_ptr(&arrival), refusal);
    return refusal;
}

void job::start_unqueued(core& target)
{
    origin_pool = &target;
    context_ = context::current();
    claim(outcome::completed);
}

bool job::claim(outcome ending) noexcept
{
    unsigned char expected = unclaimed;
    return verdict.compare_exchange_strong(expected, static_cast<unsigned char>(ending),
                                           std::memory_order_acq_rel);
}

bool job::claim_delivery() noexcept
{
    if (!leaves_running_) [[likely]] {
        delivery_.store(delivery::at_end, std::memory_order_relaxed);
        return true;
    }
    delivery found = delivery::open;
    return delivery_.compare_exchange_strong(found, delivery::at_end, std::memory_order_acq_rel) ||
           found == delivery::at_end;
}

void job::refuse(job_ptr self, error_code reason) noexcept
{
    if (!self->claim(outcome_of(reason)))
        return;
    self->refusal_ = reason;
    finish(std::move(self));
}

bool job::run_if_queued_here()
{
    core* const host = host_pool.load(std::memory_order_acquire);
    if (!host || !host->is_run_by_this_thread() || (leaves_running_ && deadline != never))
        return false;
    while (run_if_queued(*host, *this) && key) {
    }
    return verdict.load(std::memory_order_relaxed) == unclaimed; // as in a paused pool
}

void job::require_other_key() const
{
    if (key && (key_scope::is_inside(*key) || is_own_coroutines_key(key)) &&
        verdict.load(std::memory_order_acquire) == unclaimed)
        throw own_key_error(*origin_pool);
}

job::run_result job::run(task_display* shown) noexcept
{
    if (!claim(outcome::completed))
        return {static_cast<outcome>(verdict.load(std::memory_order_relaxed)), false};
    const time_point start = expiry_ ? origin_pool->now() : never;
    if (const error_code reason = expiry_ ? reason_not_to_start(start) : error_code()) {
        report_expiry(host(), *this, reason);
        if (claim_delivery())
            refusal_ = reason;
        return {outcome::expired, true};
    }

    if (shown) {
        shown->begin_task(label());
        shown->meter().flush_count();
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

    const outcome ending = run_function();
    if (ending != outcome::completed)
        host().labels.count_ending(label(), ending);
    if (is_forecast && host_pool.load(std::memory_order_relaxed)) {
        const time_point end = origin_pool->now();
        host().sched.note_run(*this, start, end, stop_.stop_requested());
        origin_pool->labels.note_run(label(), end - start, stop_.stop_requested());
    }
    return {ending, true};
}

outcome job::run_function() noexcept
try {
    const awaited_task mark(this);
    std::optional<key_scope> in_key;
    if (key)
        in_key.emplace(*key);
    const context_scope scope(std::move(context_));
    bool has_thrown = false;
    try {
        if (stop_.stop_possible())
            invoke_stoppably();
        else
            invoke({});
    } catch (...) {
        note_exception(std::current_exception(), scope.values());
        has_thrown = true;
    }
    const outcome ending = judge(has_thrown, stop_.stop_requested());
    destroy_function();
    return ending;
} catch (...) { // from a propagator
    note_exception(std::current_exception(), {});
    return outcome::failed;
}

// What a task throws once its time is up, such as a driver's "statement cancelled", is no failure
// of its own.
outcome job::judge(bool has_thrown, bool was_stopped) const noexcept
{
    if (!has_thrown && !was_stopped) [[likely]]
        return outcome::completed;
    if (has_passed(deadline))
        return stopped_by_deadline;
    return was_stopped ? stopped_by_cancellation : outcome::failed;
}

void job::note_exception(std::exception_ptr error, const context& values) noexcept
{
    if (claim_delivery()) {
        exception_ = std::move(error);
        context_ = values;
    } else if (!is_mere_cancellation(error)) { // of that, its awaiter has heard
        origin_pool->report_in(values, error);
    }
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
    ended.disarm();
    ended.destroy_function();
    if (ended.key)
        ended.origin_pool->apply(&scheduler::leave_line, ended);
    if (ended.needs_ != needs::permit || ended.refusal_)
        ended.held_permit.release();
    const bool delivers = ended.claim_delivery();
    if (!ended.context_.empty() &&
        !(delivers && (ended.exception_ || ended.may_report_refusal()))) {
        context released;
        const std::lock_guard lock(ended.origin_pool->job_context_lock);
        std::swap(released, ended.context_);
    }
    if (delivers)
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
    return as_exception(refusal_, *origin_pool);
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
    if (const std::stop_token* const own = std::exchange(this_thread.next_stop_token, nullptr))
        return *own;
    const task_frame* const frame = this_thread.top;
    return frame && frame->owner ? frame->owner->sched.sources().cancelling.get_token()
                                 : std::stop_token();
}

} // namespace spillway::detail
