// SPDX-License-Identifier: BSL-1.0

#include "base/reporter.hpp"
#include "base/settings.hpp"
#include "base/thread_state.hpp"

#include <spillway/detail/job.hpp>
#include <spillway/detail/pool_access.hpp>
#include <spillway/pool.hpp>
#include <spillway/schedule.hpp>

#include <boost/asio/steady_timer.hpp>

#include <mutex>
#include <optional>

namespace spillway {
namespace detail {

/// Alternates between a wait on its timer and one run as a job; whichever is pending owns it.
class schedule : public std::enable_shared_from_this<schedule>
{
public:
    enum class repeat {
        no,
        at_fixed_rate,
        with_fixed_delay,
    };

    static scheduled_task start(pool& target, repeat how, duration interval,
                                plain_function<> function, std::source_location where)
    {
        if (how != repeat::no)
            require_positive(how == repeat::at_fixed_rate ? "period" : "delay", interval);
        if (!function.target)
            throw_invalid("function", "empty", "cannot be scheduled");
        const auto made =
            std::make_shared<schedule>(target, how, interval, std::move(function), where);
        if (made->closing_.stop_requested())
            throw refused(errc::closed, reporter_of(target).describe());
        made->on_close_.emplace(made->closing_, [weak = made->weak_from_this()] {
            if (const auto self = weak.lock())
                self->interrupt_wait();
        });
        made->is_owed_ = how == repeat::no;
        made->wait_until(made->clock_.after(interval));
        return scheduled_task(made);
    }

    schedule(pool& target, repeat how, duration interval, plain_function<> function,
             std::source_location where)
        : target_(target),
          how_(how),
          interval_(interval),
          where_(where),
          function_(std::move(function.target)),
          context_(without_deadline(how == repeat::no && function.bound.empty() ? context::current()
                                                                                : function.bound)),
          timer_(target)
    {
        const auto ring = [](void* self) noexcept {
            static_cast<schedule*>(self)->interrupt_wait();
        };
        if (clock_.is_manual())
            manual_timer_.emplace(timer_thread(clock_, nullptr), ring, this);
    }
    schedule(const schedule&) = delete;
    schedule& operator=(const schedule&) = delete;

    // A pool that is stopped never runs the timer's handler, but destroys it in the end.
    ~schedule()
    {
        if (is_owed_ && !cancelled_) {
            const reporter& errors = reporter_of(target_);
            errors.report_in(context_,
                             std::make_exception_ptr(refused(errc::closed, errors.describe())));
        }
    }

    /// A run that is already queued finds the flag and does nothing.
    void cancel()
    {
        const std::lock_guard lock(mutex_);
        cancelled_ = true;
        timer_.cancel();
    }

private:
    class run_job final : public job
    {
    public:
        explicit run_job(std::shared_ptr<schedule> owner)
            : job(needs::worker, false), owner_(std::move(owner))
        {
            set_location(owner_->where_);
        }

    private:
        void invoke(const std::stop_token&) override
        {
            if (!owner_->is_cancelled())
                owner_->function_();
            else if (this_thread.top)
                this_thread.top->ending = outcome::cancelled;
        }
        void destroy_function() noexcept override {}

        void deliver(job_ptr) noexcept override
        {
            if (exception_)
                report(exception_);
            if (std::exchange(owner_->is_owed_, false) && refusal_ && !owner_->is_cancelled())
                reporter_of(origin()).report_in(owner_->context_, take_failure());
            reporter_of(origin()).call_hook(
                std::function([this] { std::exchange(owner_, nullptr)->after_run(); }));
        }

        std::shared_ptr<schedule> owner_;
    };

    bool is_cancelled()
    {
        const std::lock_guard lock(mutex_);
        return cancelled_;
    }

    void interrupt_wait()
    {
        const std::lock_guard lock(mutex_);
        timer_.cancel();
    }

    // A wait that closing has cut short still offers its run, so that the refusal is counted.
    void wait_until(time_point due)
    {
        const std::lock_guard lock(mutex_);
        due_ = closing_.stop_requested() || cancelled_ ? clock_.now() : due;
        timer_.expires_at(manual_timer_ ? never : due_);
        timer_.async_wait(
            [self = shared_from_this()](boost::system::error_code) { self->offer_run(); });
        if (manual_timer_)
            manual_timer_->ring_by(due_);
    }

    void offer_run()
    {
        // After a restart, the wait that closing cut short must not count as due.
        if (is_cancelled() ||
            (closing_.stop_requested() && !closing_token(target_).stop_requested()))
            return;
        const context_scope scope(context_);
        // A schedule has one run at a time and no caller to hold back, so a refusal would only
        // lose work that was accepted.
        job::start({new run_job(shared_from_this()), false}, target_, route::async, wait_for_room,
                   /*has_waited=*/true);
    }

    void after_run()
    {
        std::unique_lock lock(mutex_);
        if (how_ == repeat::no || cancelled_ || closing_.stop_requested())
            return;
        const time_point was_due = due_;
        lock.unlock();
        const time_point time = clock_.now();
        const duration overrun =
            how_ == repeat::at_fixed_rate ? (time - was_due) % interval_ : duration();
        wait_until(later(time - overrun, interval_));
    }

    pool& target_;
    const repeat how_;
    const duration interval_;
    const std::source_location where_;
    const std::function<void()> function_;
    const context context_; // not the caller's for a periodic task, which outlives that request
    const std::stop_token closing_ = closing_token(target_);

    const pool_clock clock_ = clock_of(target_);
    std::mutex mutex_;
    boost::asio::steady_timer timer_;
    time_point due_{};
    bool cancelled_ = false;
    bool is_owed_ = false; // a single run has neither happened nor been reported
    std::optional<std::stop_callback<std::function<void()>>> on_close_;
    std::optional<timer_thread::timer> manual_timer_; // it ends the wait of `timer_`
};

} // namespace detail

using repeat = detail::schedule::repeat;

void scheduled_task::cancel() const
{
    if (const auto state = state_.lock())
        state->cancel();
}

scheduled_task schedule_after(pool& target, saturating_duration delay,
                              detail::plain_function<> function, std::source_location where)
{
    return detail::schedule::start(target, repeat::no, delay, std::move(function), where);
}

scheduled_task schedule_at_fixed_rate(pool& target, saturating_duration period,
                                      detail::plain_function<> function, std::source_location where)
{
    return detail::schedule::start(target, repeat::at_fixed_rate, period, std::move(function),
                                   where);
}

scheduled_task schedule_with_fixed_delay(pool& target, saturating_duration delay,
                                         detail::plain_function<> function,
                                         std::source_location where)
{
    return detail::schedule::start(target, repeat::with_fixed_delay, delay, std::move(function),
                                   where);
}

} // namespace spillway
