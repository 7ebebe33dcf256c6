// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/job.hpp>
#include <spillway/detail/listener.hpp>
#include <spillway/detail/operation_job.hpp>
#include <spillway/pool.hpp>

#include <algorithm>
#include <chrono>
#include <future>
#include <optional>
#include <utility>

namespace spillway {

namespace detail {

class SPILLWAY_DECL future_base : public job
{
public:
    bool is_ready() const noexcept { return ready_.is_set(); }
    bool wait_until(time_point deadline);

    /// Rethrows the failure, if there is one, which then counts as read.
    void check();

    /// The listener hears of no error but its own cancellation.
    void listen(listener& waiting) noexcept;
    void stop_listening(listener& waiting) noexcept;

    using job::origin;

protected:
    using job::job;
    ~future_base() override;

private:
    void deliver(job_ptr self) noexcept override;
    bool may_report_refusal() const noexcept override;

    event ready_;
    bool is_read_ = false;
    std::atomic_flag
        has_met_; // set by both sides, so that the task takes the lock only if somebody listens
    bool has_told_ = false; // guarded, as the listeners are, by the pool's `job_context_lock`
    listener_list listeners_;
};

template <class T>
class future_state : public future_base
{
public:
    value_or_none<T> take()
    {
        check();
        return std::move(*value_);
    }

protected:
    using future_base::future_base;

    std::optional<value_or_none<T>> value_;
};

template <class T>
struct future_wait
{
    void start(listener& waiting) const noexcept { state->listen(waiting); }
    void cancel(listener& waiting, boost::asio::cancellation_type) const noexcept
    {
        state->stop_listening(waiting);
    }
    void take() const noexcept {}

    boost::intrusive_ptr<future_state<T>> state;
};

template <class T>
struct future_get : future_wait<T>
{
    void cancel(listener&, boost::asio::cancellation_type type) const
    {
        this->state->cancel_without_blocking(type);
    }
    T take() const { return static_cast<T>(this->state->take()); }
};

} // namespace detail

/// The result of `pool::submit`. Destroying it neither waits nor cancels; an exception or an expiry
/// that was never read then goes to the pool's error handler. It may outlive the pool.
///
/// Thread safety: the `const` members may be called together. Every member but `valid` throws
/// `std::future_error` if the future is not valid.
template <class T>
class future
{
public:
    future() = default;
    future(future&&) noexcept = default;
    future& operator=(future&&) noexcept = default;

    /// False after `get` or a move, and when default-constructed.
    bool valid() const noexcept { return state_ != nullptr; }

    bool is_ready() const { return state().is_ready(); }

    /// Waits as `wait` does, and takes the result.
    /// @throws The task's exception; `refused` if it was dropped, expired or missed its deadline;
    /// or `boost::system::system_error` with `operation_aborted` if it was cancelled.
    T get()
    {
        wait();
        return static_cast<T>(std::exchange(state_, nullptr)->take());
    }

    /// On a worker of the task's pool, runs the task here if it is still queued, so that
    /// fork-join cannot starve the pool. It first runs those that are ahead of it under `in_order`.
    /// @throws std::logic_error if the caller is an earlier task with the same key.
    void wait() const { state().wait_until(detail::never); }

    /// Never runs the task.
    template <class Rep, class Period>
    std::future_status wait_for(std::chrono::duration<Rep, Period> limit) const
    {
        const auto deadline = std::min(detail::deadline_after(limit), detail::never - duration(1));
        return state().wait_until(deadline) ? std::future_status::ready
                                            : std::future_status::timeout;
    }

    template <class Clock, class Duration>
    std::future_status wait_until(std::chrono::time_point<Clock, Duration> deadline) const
    {
        const auto now = std::chrono::floor<Duration>(Clock::now());
        return wait_for(std::max(deadline, now) - now);
    }

    /// `get`, for any completion token. This future is no longer valid.
    ///
    /// Completion signature and cancellation: as for `pool::async_submit`.
    template <class Token = pool::default_token>
    auto async_get(Token&& token = {})
    {
        detail::core& origin = state().origin();
        return detail::async_operation(origin, detail::future_get<T>{{std::move(state_)}},
                                       std::forward<Token>(token));
    }

    /// Completes when the result is ready, and leaves it for `get`.
    ///
    /// Completion signature: `void(std::exception_ptr)`. Cancellation: any type ends this wait with
    /// `operation_aborted`, and the task goes on.
    template <class Token = pool::default_token>
    auto async_wait(Token&& token = {}) const
    {
        detail::core& origin = state().origin();
        return detail::async_operation(origin, detail::future_wait<T>{state_},
                                       std::forward<Token>(token));
    }

    /// Returns true if the task had not started: it never will, and its place is free. Otherwise
    /// signals the task's `std::stop_token`, and the result is whatever the task makes of that.
    bool cancel() const { return state().cancel(); }

private:
    template <class>
    friend struct detail::submission;

    explicit future(detail::future_state<T>* state) noexcept : state_(state, false) {}

    detail::future_state<T>& state() const
    {
        if (!state_)
            throw std::future_error(std::future_errc::no_state);
        return *state_;
    }

    boost::intrusive_ptr<detail::future_state<T>> state_;
};

template <class Function>
struct detail::submission
{
    static auto start(pool& target, const call_options& call, Function&& function,
                      std::source_location where)
    {
        using result = task_result_t<Function>;
        using state = function_job<future_state<result>, std::decay_t<Function>>;
        future<result> handle(new state(std::forward<Function>(function)));
        handle.state_->set_location(where);
        job::start(handle.state_, target, route::submit, call);
        return handle;
    }
};

} // namespace spillway
