// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <concepts>
#include <coroutine>
#include <type_traits>

namespace spillway::detail {

template <class T>
using initial_awaiter_t =
    decltype(std::declval<typename std::coroutine_traits<T>::promise_type&>().initial_suspend());

/// The result of a coroutine whose body need not have begun when the call returns, such as an
/// `asio::awaitable` of any executor or a `cobalt::task`.
template <class T>
concept lazy_coroutine = !std::derived_from<initial_awaiter_t<T>, std::suspend_never> &&
                         requires { typename initial_awaiter_t<T>; };

template <class Function, class... Args>
concept returns_lazy_coroutine = lazy_coroutine<std::invoke_result_t<Function, Args...>>;

} // namespace spillway::detail
