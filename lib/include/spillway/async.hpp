// SPDX-License-Identifier: BSL-1.0
#pragma once

// Defines the `async_*` members of `pool`.

#include <spillway/detail/async_job.hpp>
#include <spillway/detail/completion.hpp>
#include <spillway/detail/spawn_job.hpp>
#include <spillway/detail/yield_token.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/system_executor.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace spillway {

namespace detail {

/// Whether `Token` is `detached`, perhaps inside binders, and so would swallow an exception.
template <class Token>
constexpr bool is_detached()
{
    if constexpr (requires(const Token& binder) { binder.get(); })
        return is_detached<std::remove_cvref_t<decltype(std::declval<const Token&>().get())>>();
    else
        return std::is_same_v<Token, boost::asio::detached_t>;
}

struct initiation
{
    // `cancel_after` puts its timer here. On the pool itself it would not fire when most needed.
    using executor_type = boost::asio::any_io_executor;
    executor_type get_executor() const { return side_executor(*target); }

    pool* target;
};

struct opaque_exception
{
    opaque_exception(std::exception_ptr error) noexcept : error(std::move(error)) {}

    void rethrow() const
    {
        if (error)
            std::rethrow_exception(error);
    }

    std::exception_ptr error;
};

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
    // Boost 1.81's `yield_context` mishandles `std::exception_ptr`, so it is not shown one.
    using error = std::conditional_t<yield_token<Token>, opaque_exception, std::exception_ptr>;
    using value =
        std::conditional_t<Reply == reply::exception_and_result, boost::system::result<T>, T>;
    const auto initiate = [&] {
        return boost::asio::async_initiate<Token, typename signature_of<error, value>::type>(
            std::move(initiation), token, std::move(args)..., is_detached<std::decay_t<Token>>());
    };
    if constexpr (!yield_token<Token>) {
        return initiate();
    } else if constexpr (std::is_void_v<value>) {
        initiate().rethrow();
    } else {
        auto [failure, result] = initiate();
        failure.rethrow();
        return value(std::move(result));
    }
}

template <reply Reply>
struct initiate_call : initiation
{
    template <class Handler, class Function>
    void operator()(Handler handler, const call_options& call, Function&& function,
                    bool detached) const
    {
        using base = async_job<Reply, task_result_t<Function>, Handler>;
        base::start(new function_job<base, std::decay_t<Function>>(
                        std::forward<Function>(function), std::move(handler), *target, detached),
                    *target, call);
    }
};

template <reply Reply, class Function, class Token>
auto async_call(pool& target, const call_options& call, Function&& function, Token&& token)
{
    static_assert(task_function<Function>,
                  "a task takes nothing, or a std::stop_token; for a coroutine, use async_spawn");
    if constexpr (task_function<Function>) // or the message is followed by others
        return detail::initiate_job<Reply, task_result_t<Function>>(
            initiate_call<Reply>{{&target}}, std::forward<Token>(token), call,
            std::forward<Function>(function));
}

struct initiate_spawn : initiation
{
    template <class Handler, class Coroutine>
    void operator()(Handler handler, const call_options& call, boost::asio::any_io_executor strand,
                    Coroutine coroutine, bool detached) const
    {
        using made = spawn_job<Coroutine, Handler>;
        made::start(new made(std::move(coroutine), std::move(strand), std::move(handler), *target,
                             detached),
                    *target, call);
    }
};

template <class Handler>
class permit_job : public async_job<reply::code_and_permit, void, Handler>
{
public:
    permit_job(Handler&& handler, pool& target)
        : permit_job::async_job(job::needs::permit, std::move(handler), target, false)
    {
    }

private:
    // It has no function: it ends as soon as it has the permit.
    void invoke(const std::stop_token&) override {}
    void destroy_function() noexcept override {}
};

struct initiate_acquire : initiation
{
    template <class Handler>
    void operator()(Handler handler) const
    {
        const call_options call(wait_for_room, expire_after(duration::max()));
        permit_job<Handler>::start(new permit_job<Handler>(std::move(handler), *target), *target,
                                   call);
    }
};

/// Ends a drain. It is called once, on the handler's executor.
using drain_result = std::function<drain_report()>;

/// Drains `target` on a new thread, and calls `dispatch` there.
SPILLWAY_DECL void start_drain(pool& target, duration grace, bool caller_is_tracked,
                               std::function<void(drain_result)> dispatch);

template <class Executor>
bool belongs_to(const Executor& executor, const boost::asio::execution_context& owner)
{
    namespace asio = boost::asio;
    // Asking the system executor for its context would start that context's threads.
    if constexpr (!std::is_same_v<Executor, asio::system_executor> &&
                  asio::can_query<Executor, asio::execution::context_t>::value) {
        const asio::execution_context& found = asio::query(executor, asio::execution::context);
        return &found == &owner;
    } else {
        return false;
    }
}

struct initiate_drain : initiation
{
    template <class Handler>
    void operator()(Handler handler, duration grace) const
    {
        namespace asio = boost::asio;
        auto executor = asio::get_associated_executor(handler, asio::system_executor());
        const bool own = belongs_to(executor, *target);
        // Every worker may be stuck, so the completion is dispatched rather than posted.
        auto tracked = asio::prefer(executor, asio::execution::blocking.possibly,
                                    asio::execution::outstanding_work.tracked);
        start_drain(*target, grace, own,
                    [tracked,
                     handler = std::make_shared<Handler>(std::move(handler))](drain_result result) {
                        tracked.execute(
                            [handler = std::move(*handler), result = std::move(result)]() mutable {
                                std::move(handler)(result());
                            });
                    });
    }
};

} // namespace detail

template <class Function, class Token>
auto pool::async_submit(const call_options& call, Function&& function, Token&& token)
{
    return detail::async_call<detail::reply::exception_and_value>(
        *this, call, std::forward<Function>(function), std::forward<Token>(token));
}

template <class Function, class Token>
auto pool::async_offer(const call_options& call, Function&& function, Token&& token)
{
    return detail::async_call<detail::reply::exception_and_result>(
        *this, call, std::forward<Function>(function), std::forward<Token>(token));
}

template <class Coroutine, class Token>
auto pool::async_spawn(const call_options& call, boost::asio::any_io_executor strand,
                       Coroutine coroutine, Token&& token)
{
    static_assert(detail::coroutine<Coroutine>,
                  "async_spawn takes an asio::awaitable, or a function that returns one");
    if constexpr (detail::coroutine<Coroutine>) // or the message is followed by others
        return detail::initiate_job<detail::reply::exception_and_value,
                                    detail::coroutine_result_t<Coroutine>>(
            detail::initiate_spawn{{this}}, std::forward<Token>(token), call, std::move(strand),
            std::move(coroutine));
}

template <class Token>
auto pool::async_acquire_permit(Token&& token)
{
    return boost::asio::async_initiate<Token, void(boost::system::error_code, permit)>(
        detail::initiate_acquire{{this}}, token);
}

template <class Token>
auto pool::async_drain(saturating_duration grace, Token&& token)
{
    return boost::asio::async_initiate<Token, void(drain_report)>(detail::initiate_drain{{this}},
                                                                  token, grace);
}

} // namespace spillway
