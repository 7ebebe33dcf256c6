// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/call_options.hpp>
#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/posted.hpp>
#include <spillway/detail/queue_node.hpp>
#include <spillway/detail/sync.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/outcome.hpp>
#include <spillway/permit.hpp>

#include <boost/asio/cancellation_type.hpp>
#include <boost/system/error_code.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>

namespace spillway::detail {

class coroutine_launcher;
class job;
class running_job;
struct expiry;

using job_ptr = boost::intrusive_ptr<job>;

/// A task whose end somebody waits for.
///
/// Workers, cancellation, expiry and shutdown race for one atomic claim. The winner alone touches
/// the function and the result, and delivers exactly once.
class SPILLWAY_DECL job : public queue_node
{
public:
    job(const job&) = delete;
    job& operator=(const job&) = delete;

    /// Captures the context, with its deadline if somebody waits for the job, and offers the job to
    /// `target`. Under `route::submit` a refusal is thrown; otherwise it is delivered.
    /// `max_waiting` does not apply to a job that `has_waited`.
    static void start(job_ptr self, pool& target, route way, const call_options& call,
                      bool has_waited = false);

    /// Ends the job with `operation_aborted` if it has not started, and returns true. Otherwise
    /// asks it to stop, and runs its stop callbacks here.
    bool cancel();

    /// The same for a cancellation slot, whose thread must not be held up by those callbacks.
    void cancel_without_blocking(boost::asio::cancellation_type type);

    /// Runs the job here, after those of its key that are ahead of it, if this thread is a worker
    /// of the pool in whose queue it waits. Returns whether it may be of use to call again later.
    bool run_if_queued_here();

    /// @throws std::logic_error if the job waits for a key that the calling code holds.
    void require_other_key() const;

    /// Ends a job that is in no queue without running it, unless it is already claimed.
    static void refuse(job_ptr self, boost::system::error_code reason) noexcept;

    struct run_result
    {
        outcome ending;
        bool must_finish; // false if the claim was lost, or if a coroutine carries the job on
    };

    /// Claims the job and runs it, on `shown` unless that is null. The caller counts the outcome
    /// before `finish` announces it.
    run_result run(task_display* shown) noexcept;
    static void finish(job_ptr self) noexcept;

    /// A copy of its context, for whoever holds a job that has not run. It may be cancelled
    /// meanwhile.
    context context_before_run() const noexcept;

    /// Before it starts.
    void set_location(std::source_location where) noexcept { where_ = where; }
    task_label label() const noexcept { return {label_.get(), where_}; }

    bool wants_only_permit() const noexcept { return needs_ == needs::permit; }

    /// A coroutine that is spilled runs where it was sent.
    void note_spilled(std::shared_ptr<const policy_target> target) noexcept
    {
        spilled_to_ = std::move(target);
        stays = is_awaited_ ? patience::by_pools_policy : patience::endless;
    }

    /// Whether `finish` may run the user's handler on this thread, which is then not free.
    virtual bool finishes_inline() const noexcept { return false; }

    /// The function, if it is of that type.
    virtual void* target(const std::type_info&) noexcept { return nullptr; }

    /// For a job that is about to wait for room. The result is let go of when that wait is over.
    virtual std::shared_ptr<void> admission_notice() noexcept { return nullptr; }

    /// For a job from `try_post`, once it is queued: no worker must wait for its caller's next
    /// steps.
    virtual void build_posted_task() noexcept {}

    /// Ends a job from `try_post` that is in no queue, and returns its task; otherwise does
    /// nothing.
    virtual task take_posted_task() noexcept { return {}; }

    friend void intrusive_ptr_add_ref(job* self) noexcept
    {
        self->references_.fetch_add(1, std::memory_order_relaxed);
    }
    friend void intrusive_ptr_release(job* self) noexcept
    {
        if (self->references_.fetch_sub(1, std::memory_order_acq_rel) == 1)
            delete self;
    }

protected:
    enum class needs : unsigned char {
        worker,
        worker_and_stop_token,
        worker_and_permit,
        permit,
        nothing,
    };

    /// The first reference belongs to the creator.
    explicit job(needs what, bool is_awaited = true);
    virtual ~job();

    /// The steps of `start`, for a job that has its context. The second returns the refusal, which
    /// has been delivered.
    void prepare(core& target, const call_options& call);
    static boost::system::error_code offer(job_ptr self, route way, const call_options& call,
                                           bool has_waited = false);

    /// For a job that `needs::nothing`. It then counts as running, until its own `finish`.
    void start_unqueued(core& target);

    /// Ends it without running it, and returns true, unless it has been claimed.
    static bool withdraw(job_ptr self, boost::system::error_code reason) noexcept;

    /// Wins the right to end it, if nobody has.
    bool claim(outcome ending) noexcept;

    /// For the claim's winner, before it sets the result. False if the awaiter has left.
    bool claim_delivery() noexcept;

    virtual void invoke(const std::stop_token& stop) = 0;
    virtual void destroy_function() noexcept = 0;
    virtual void deliver(job_ptr self) noexcept = 0;

    /// For a job that a coroutine or an operation carries on: before it is offered, and after it
    /// has started.
    virtual void expect_deadline() {}
    virtual void pass_on_cancellation(boost::asio::cancellation_type) {}

    /// Whether the error handler may need the context, although the task has not thrown.
    virtual bool may_report_refusal() const noexcept { return false; }

    /// The task's exception, or the refusal as one, or null.
    std::exception_ptr take_failure() noexcept;

    /// Gives an exception that nobody will read to the error handler, in the task's context.
    void report(const std::exception_ptr& error) const noexcept;
    static void report_to(core& reporter, const std::exception_ptr& error) noexcept;

    core& origin() const noexcept { return *origin_pool; }

    /// The pool in whose queue it was put, or else its origin.
    core& host() const noexcept
    {
        core* const queued_in = host_pool.load(std::memory_order_acquire);
        return queued_in ? *queued_in : origin();
    }

    /// Whether it was spilled to an executor that is no pool's.
    bool has_left_pools() const noexcept
    {
        return spilled_to_ && !host_pool.load(std::memory_order_acquire);
    }

    bool resumes_coroutine_ = false; // whose next step therefore waits for this job
    std::exception_ptr exception_;
    boost::system::error_code refusal_;
    context context_; // released when the task ends, unless the error handler may need it

private:
    friend coroutine_launcher;
    friend expiry;
    friend running_job;

    enum class delivery : unsigned char {
        open,
        at_end,
        early, // under `leave_running`
    };

    bool needs_permit() const noexcept
    {
        return needs_ == needs::permit || needs_ == needs::worker_and_permit;
    }
    void arm(duration queue_limit);
    void disarm() noexcept;
    boost::system::error_code reason_not_to_start(time_point time) noexcept;
    outcome run_function() noexcept;
    void invoke_stoppably();
    outcome judge(bool has_thrown, bool was_stopped) const noexcept;
    void note_exception(std::exception_ptr error, const context& values) noexcept;

    /// For a job that has started. Returns whether its stop token is to be signalled.
    bool interrupt(boost::asio::cancellation_type type, boost::system::error_code reason);

    std::atomic<std::uint32_t> references_{1};
    needs needs_;
    bool is_awaited_;
    bool leaves_running_ = false;
    std::atomic<delivery> delivery_{delivery::open};
    std::atomic<bool> is_interrupted_{false};
    time_point dropped_deadline_ = never; // a slot's cancellation from then on is that deadline's
    expiry* expiry_ = nullptr;
    label_ptr label_;
    std::source_location where_;
    std::stop_source stop_{std::nostopstate};
    std::shared_ptr<const policy_target> spilled_to_;
};

template <class Function>
struct task_result : std::invoke_result<Function>
{
};

template <class Function>
    requires takes_stop_token<Function>
struct task_result<Function> : std::invoke_result<Function, std::stop_token>
{
};

/// What a task gives its future or awaiter. A reference is copied, as it might dangle.
template <class Function>
using task_result_t = std::remove_cvref_t<typename task_result<std::decay_t<Function>>::type>;

struct no_value
{
};

template <class T>
using value_or_none = std::conditional_t<std::is_void_v<T>, no_value, T>;

/// Adds a function to `Base`, which is a job with a `std::optional` member `value_`.
template <class Base, class Function>
class function_job : public Base
{
public:
    template <class Source, class... Args>
    explicit function_job(Source&& function, Args&&... args)
        : Base(takes_stop_token<Function> ? Base::needs::worker_and_stop_token
                                          : Base::needs::worker,
               std::forward<Args>(args)...),
          function_(std::in_place, std::forward<Source>(function))
    {
    }

private:
    decltype(auto) call([[maybe_unused]] const std::stop_token& stop)
    {
        if constexpr (takes_stop_token<Function>)
            return std::move(*function_)(stop);
        else
            return std::move(*function_)();
    }

    void invoke(const std::stop_token& stop) override
    {
        if constexpr (std::is_void_v<task_result_t<Function>>) {
            call(stop);
            if (this->claim_delivery())
                this->value_.emplace();
        } else {
            decltype(auto) result = call(stop);
            if (this->claim_delivery())
                this->value_.emplace(std::forward<decltype(result)>(result));
        }
    }

    void destroy_function() noexcept override { function_.reset(); }

    void* target(const std::type_info& type) noexcept override
    {
        return function_ && type == typeid(Function) ? std::addressof(*function_) : nullptr;
    }

    std::optional<Function> function_;
};

} // namespace spillway::detail
