// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/async_job.hpp>
#include <spillway/detail/token_traits.hpp>

#include <boost/asio/async_result.hpp>

#include <memory>
#include <tuple>
#include <utility>

// How an asynchronous call starts, whatever its completion token.

namespace spillway::detail {

class initiation
{
public:
    initiation(pool& target, std::source_location where = {}) noexcept
        : target_(&core_of(target)), where_(where)
    {
    }
    initiation(core& target) noexcept : target_(&target) {}

    // `cancel_after` makes its timer from this, just before it starts the call.
    using executor_type = boost::asio::any_io_executor;
    executor_type get_executor() const
    {
        if (!timers_)
            timers_ = std::make_shared<call_timers>();
        return timer_executor(*target_, timers_);
    }

    /// Asio starts a stackful coroutine's call on the thread's own stack, outside that coroutine's
    /// scopes.
    template <class Token>
    void prepare_for()
    {
        if constexpr (has_yield<std::decay_t<Token>>)
            callers_context_ = context::current();
    }

protected:
    call_site take_site() const noexcept
    {
        return {*target_, timers_ ? std::exchange(timers_, nullptr) : nullptr, callers_context_,
                where_};
    }

private:
    core* target_;
    std::source_location where_;
    context callers_context_;
    mutable std::shared_ptr<call_timers> timers_;
};

/// Boost 1.81's `yield_context` mishandles `std::exception_ptr`, so it is shown this, and returns
/// it with the other arguments.
struct opaque_exception
{
    opaque_exception(std::exception_ptr error) noexcept : error(std::move(error)) {}

    std::exception_ptr error;
};

/// Throws the exception, or returns what `yield_context` should have.
template <class... Values>
auto value_or_throw(const opaque_exception& failure, Values&&... values)
{
    if (failure.error)
        std::rethrow_exception(failure.error);
    if constexpr (sizeof...(Values) == 1)
        return (std::forward<Values>(values), ...);
    else if constexpr (sizeof...(Values) > 1)
        return std::tuple<Values...>(std::forward<Values>(values)...);
}

template <class... Values>
auto value_or_throw(std::tuple<opaque_exception, Values...> arguments)
{
    return std::apply([](auto&... each) { return detail::value_or_throw(std::move(each)...); },
                      arguments);
}

template <class Error, class Value>
struct signature_of
{
    using type = void(Error, Value);
};

template <class Error>
struct signature_of<Error, void>
{
    using type = void(Error);
};

/// `async_initiate` for an operation that completes with an exception and a `T`.
template <reply Reply, class T, class Token, class Initiation, class... Args>
auto initiate_job(Initiation initiation, Token&& token, Args... args)
{
    using token_type = std::decay_t<Token>;
    using error =
        std::conditional_t<yield_rethrows<token_type>, opaque_exception, std::exception_ptr>;
    using value =
        std::conditional_t<Reply == reply::exception_and_result, boost::system::result<T>, T>;
    initiation.template prepare_for<Token>();
    const auto initiate = [&] {
        return boost::asio::async_initiate<Token, typename signature_of<error, value>::type>(
            std::move(initiation), token, std::move(args)..., is_detached_token<token_type>);
    };
    if constexpr (yield_rethrows<token_type>)
        return detail::value_or_throw(initiate());
    else
        return initiate();
}

} // namespace spillway::detail
