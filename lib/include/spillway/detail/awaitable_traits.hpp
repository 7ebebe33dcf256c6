// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <utility> // Boost 1.81's awaitable.hpp needs it

#include <boost/asio/awaitable.hpp>

#include <type_traits>

namespace spillway::detail {

template <class T>
inline constexpr bool is_awaitable = false;
template <class T>
inline constexpr bool is_awaitable<boost::asio::awaitable<T>> = true;

/// An `asio::awaitable`, or a function that returns one.
template <class T>
concept coroutine = is_awaitable<T> || is_awaitable<std::invoke_result_t<T&>>;

/// The function, if it is one, must live as long as the awaitable: a lambda's captures are in it.
template <coroutine Coroutine>
auto take_awaitable(Coroutine& source)
{
    if constexpr (is_awaitable<Coroutine>)
        return std::move(source);
    else
        return source();
}

template <coroutine Coroutine>
using coroutine_result_t =
    typename decltype(detail::take_awaitable(std::declval<Coroutine&>()))::value_type;

} // namespace spillway::detail
