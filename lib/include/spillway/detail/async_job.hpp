// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/completion.hpp>
#include <spillway/detail/handler_job.hpp>
#include <spillway/detail/token_traits.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/system/result.hpp>

#include <optional>
#include <tuple>
#include <utility>

namespace spillway::detail {

/// Which arguments a handler gets.
enum class reply {
    exception_and_value,
    exception_and_result,
    code_and_permit,
};

/// Keeps a handler until it is taken, in memory from its own allocator if it has one.
template <class Handler>
class handler_store
{
    using allocator = boost::asio::associated_allocator_t<Handler>;
    static constexpr bool is_boxed = !std::is_same_v<allocator, std::allocator<void>>;

public:
    explicit handler_store(Handler&& handler)
    {
        if constexpr (is_boxed)
            held_.emplace(boost::asio::get_associated_allocator(handler), std::move(handler));
        else
            held_.emplace(std::move(handler));
    }

    Handler& get() noexcept
    {
        if constexpr (is_boxed)
            return held_->get();
        else
            return *held_;
    }

    Handler take()
    {
        Handler taken = std::move(get());
        held_.reset();
        return taken;
    }

private:
    std::optional<std::conditional_t<is_boxed, boxed<Handler, allocator>, Handler>> held_;
};

/// A job that ends by calling a completion handler.
///
/// The job's own memory cannot come from the handler's allocator: a cancellation slot, a worker
/// that has lost the claim, or a policy's handler may still refer to it after the handler has run.
template <reply Reply, class T, class Handler>
class async_job : public handler_job
{
    static_assert(Reply != reply::exception_and_value ||
                      std::is_default_constructible_v<value_or_none<T>>,
                  "as with asio::co_spawn, the result needs a default constructor; async_offer's "
                  "does not");

    using completer_type = completer_t<handover::post, Handler>;

    // Nobody could tell whether it was called, or where.
    static constexpr bool is_idle_handler =
        is_detached_handler<Handler>() && std::is_same_v<completer_type, completer<no_executor>>;

public:
    /// `is_detached` says that the handler's token ignores exceptions.
    async_job(needs what, Handler&& handler, bool is_detached)
        : handler_job(what, is_detached || drops_exception<Handler>()),
          completer_(detail::make_completer<handover::post>(handler)),
          handler_(std::move(handler))
    {
        resumes_coroutine_ = is_awaitable_handler<Handler>;
    }

    /// Connects a new job to its handler's cancellation slot, and offers it to the pool.
    static void start(async_job* made, call_site site, const call_options& call)
    {
        boost::intrusive_ptr<handler_job> self(made, false);
        // The slot is never cleared, because `a || b` may be emitting on another thread.
        if (auto slot = made->cancellation_slot(); slot.is_connected())
            slot.assign([self](boost::asio::cancellation_type type) {
                job_ptr(self)->cancel_without_blocking(type);
            });
        launch(std::move(self), std::move(site), call,
               {made->completer_->context, !made->completer_->can_post && !is_idle_handler});
    }

protected:
    auto cancellation_slot() noexcept
    {
        return boost::asio::get_associated_cancellation_slot(handler_.get());
    }

    std::optional<value_or_none<T>> value_;

private:
    void send(std::shared_ptr<call_timers> timers) final
    {
        const completer_type to = std::move(*completer_);
        completer_.reset();
        auto call = [handler = handler_.take(), arguments = take_arguments()]() mutable {
            std::apply(std::move(handler), std::move(arguments));
        };
        value_.reset();
        to.executor.execute(timed_completion(std::move(call), std::move(timers)));
    }

    auto take_arguments()
    {
        if constexpr (Reply == reply::code_and_permit)
            return std::make_tuple(refusal_, std::move(held_permit));
        else if constexpr (Reply == reply::exception_and_result)
            return std::make_tuple(std::exchange(exception_, nullptr), take_result());
        else if constexpr (std::is_void_v<T>)
            return std::make_tuple(take_failure());
        else
            return std::tuple<std::exception_ptr, T>(take_failure(),
                                                     value_ ? std::move(*value_) : T());
    }

    boost::system::result<T> take_result()
    {
        using boost::system::in_place_error, boost::system::in_place_value;
        if (!value_) {
            return {in_place_error,
                    refusal_ ? refusal_
                             : make_error_code(boost::system::errc::state_not_recoverable)};
        }
        if constexpr (std::is_void_v<T>)
            return {};
        else
            return {in_place_value, std::move(*value_)};
    }

    std::optional<completer_type> completer_;
    handler_store<Handler> handler_;
};

} // namespace spillway::detail
