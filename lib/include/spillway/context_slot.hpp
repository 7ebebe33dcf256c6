// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/bind_context.hpp>
#include <spillway/context.hpp>
#include <spillway/detail/awaitable_traits.hpp>
#include <spillway/detail/scoped_binding.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace spillway {

namespace detail {

// The result goes through `result` because co_spawn needs one that has a default value.
template <class Coroutine, class Result>
boost::asio::awaitable<void> await_into(Coroutine& body, Result& result)
{
    // The awaiter's own filter has already decided which cancellations get this far.
    co_await boost::asio::this_coro::reset_cancellation_state(
        boost::asio::enable_total_cancellation());
    if constexpr (std::is_void_v<coroutine_result_t<Coroutine>>)
        co_await take_awaitable(body);
    else
        result.emplace(co_await take_awaitable(body));
}

template <class Coroutine, class T = coroutine_result_t<Coroutine>>
boost::asio::awaitable<T> await_with(context_key key, std::shared_ptr<const void> value,
                                     Coroutine body)
{
    namespace asio = boost::asio;
    context outer = context::current();
    const asio::any_io_executor own = co_await asio::this_coro::executor;
    scoped_binding binding;
    const auto executor = binding.bind(outer.with(key, std::move(value)), own);

    // The body's end resumes us inline, where we would see its value unless another is set. A
    // scoped binding sets one, and alone knows whether the outer context has ended meanwhile.
    std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> result;
    if (scoped_binding::made(own)) {
        co_await asio::co_spawn(executor, await_into(body, result), asio::use_awaitable);
    } else {
        auto in_outer = spillway::bind_context(std::move(outer), asio::use_awaitable);
        co_await asio::co_spawn(executor, await_into(body, result), std::move(in_outer));
    }
    if constexpr (!std::is_void_v<T>)
        co_return std::move(*result);
}

} // namespace detail

/// A variable whose value follows a request from thread to thread. Usually a global.
/// Thread safety: any number of threads may use it at once.
template <class T>
class context_slot
{
public:
    context_slot() = default;
    context_slot(const context_slot&) = delete;
    context_slot& operator=(const context_slot&) = delete;

    /// The current value, or null. It lives as long as the task or the `with` that it came from.
    const T* get() const noexcept { return static_cast<const T*>(detail::find_in_context(key_)); }

    /// Calls `function` with the slot set to `value`, and returns its result. If a stackful
    /// coroutine suspends inside, the value stays with that coroutine and no other code sees it.
    template <std::invocable Function>
        requires(!detail::coroutine<std::decay_t<Function>>)
    decltype(auto) with(T value, Function&& function) const
    {
        const context_scope scope(key_, std::make_shared<T>(std::move(value)));
        return detail::call_within(scope, std::forward<Function>(function));
    }

    /// Returns an awaitable that runs `body` with the slot set to `value`, across every `co_await`
    /// inside. `body` is an `asio::awaitable`, or a function that returns one. A detached child
    /// loses the context when `body` ends, unless its executor is wrapped in `bind_context`.
    template <detail::coroutine Coroutine>
    [[nodiscard]] auto with(T value, Coroutine body) const
    {
        return detail::await_with(key_, std::make_shared<T>(std::move(value)), std::move(body));
    }

private:
    detail::context_key key_ = detail::new_context_key();
};

} // namespace spillway
