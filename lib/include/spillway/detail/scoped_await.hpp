// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/awaitable_traits.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/link_check.hpp>
#include <spillway/detail/request_terms.hpp>

#include <memory>
#include <optional>
#include <utility>

// How a coroutine awaits another that has a different context.

namespace spillway::detail {

/// A slot and its value.
struct slot_setting
{
    context_key key;
    std::shared_ptr<const void> value;
};

SPILLWAY_DECL boost::asio::awaitable<void> await_changed(slot_setting change,
                                                         boost::asio::awaitable<void> body);
SPILLWAY_DECL boost::asio::awaitable<void> await_changed(request_options change,
                                                         boost::asio::awaitable<void> body);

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

template <class Change, class Coroutine, class T = coroutine_result_t<Coroutine>>
boost::asio::awaitable<T> await_with(Change change, Coroutine body)
{
    std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> result;
    auto scoped = detail::await_changed(std::move(change), detail::await_into(body, result));
    co_await std::move(scoped);
    if constexpr (!std::is_void_v<T>)
        co_return std::move(*result);
}

} // namespace spillway::detail
