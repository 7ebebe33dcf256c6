// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/bind_context.hpp>
#include <spillway/context.hpp>
#include <spillway/detail/awaitable_traits.hpp>
#include <spillway/detail/scoped_await.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <memory>
#include <utility>

namespace spillway {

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

    /// Its value in `values`, or null. It lives as long as they do.
    const T* get(const context& values) const noexcept
    {
        return static_cast<const T*>(values.empty() ? nullptr : detail::find_in(values, key_));
    }

    /// Calls `function` with the slot set to `value`, and returns its result. If a stackful
    /// coroutine suspends inside, the value stays with that coroutine and no other code sees it.
    template <std::invocable Function>
        requires(!detail::coroutine<std::decay_t<Function>>)
    decltype(auto) with(T value, Function&& function) const
    {
        const detail::slot_scope scope(key_, std::make_shared<T>(std::move(value)));
        return detail::call_within(scope, std::forward<Function>(function));
    }

    /// Returns an awaitable that runs `body` with the slot set to `value`, across every `co_await`
    /// inside. `body` is an `asio::awaitable`, or a function that returns one. A detached child
    /// loses the context when `body` ends, unless its executor is wrapped in `bind_context`.
    template <detail::coroutine Coroutine>
    [[nodiscard]] auto with(T value, Coroutine body) const
    {
        return detail::await_with(detail::slot_setting{key_, std::make_shared<T>(std::move(value))},
                                  std::move(body));
    }

private:
    detail::context_key key_ = detail::new_context_key();
};

} // namespace spillway
