// SPDX-License-Identifier: BSL-1.0
#pragma once

// What a completion token does with an exception, seen through the adapters around it.

#include <spillway/detail/yield_token.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/prepend.hpp>

#include <exception>
#include <tuple>
#include <type_traits>

namespace spillway::detail {

/// The token or handler that a binder or an adapter wraps, which is its first template argument.
/// It is `void` for anything else, and for an adapter that takes the exception for itself.
template <class Token>
struct wrapped
{
    using type = void;
};

template <template <class...> class Adapter, class Inner, class... Rest>
    requires std::is_class_v<Inner> && (!std::is_same_v<Rest, std::exception_ptr> && ...)
struct wrapped<Adapter<Inner, Rest...>>
{
    using type = Inner;
};

template <class Token>
using wrapped_t = typename wrapped<Token>::type;

/// Whether `Token` is `detached` at heart, and so would swallow an exception.
template <class Token>
inline constexpr bool is_detached_token =
    std::is_same_v<Token, boost::asio::detached_t> || is_detached_token<wrapped_t<Token>>;
template <>
inline constexpr bool is_detached_token<void> = false;

/// Whether `Handler` was made from `detached` and nothing but binders, so that calling it does
/// nothing. Only this shows that a `deferred` call was launched with `detached`.
template <class Handler>
constexpr bool is_detached_handler()
{
    using made = boost::asio::async_result<boost::asio::detached_t, void()>;
    if constexpr (requires(const Handler& binder) { binder.get(); })
        return is_detached_handler<
            std::remove_cvref_t<decltype(std::declval<const Handler&>().get())>>();
    else
        return std::is_same_v<Handler, typename made::completion_handler_type>;
}

/// The handler inside one that `consign`, `append` or `prepend` made, or `void`. Their types have
/// no public name, so they go by their shape; a user's own wrapper may well handle the exception.
template <class Handler>
struct beside_values
{
    using type = void;
};

template <template <class...> class Adapter, class Inner, class... Values>
    requires std::is_same_v<decltype(Adapter<Inner, Values...>::handler_), Inner> &&
             std::is_same_v<decltype(Adapter<Inner, Values...>::values_), std::tuple<Values...>>
struct beside_values<Adapter<Inner, Values...>>
{
    using type = Inner;
};

/// Whether `Handler` was made from `detached`, with binders and values, and so drops an exception.
template <class Handler>
constexpr bool drops_exception()
{
    using inner = typename beside_values<Handler>::type;
    if constexpr (requires(const Handler& binder) { binder.get(); })
        return drops_exception<
            std::remove_cvref_t<decltype(std::declval<const Handler&>().get())>>();
    else if constexpr (!std::is_void_v<inner>)
        return drops_exception<inner>();
    else
        return is_detached_handler<Handler>();
}

/// What `use_awaitable` makes, or what `co_await` makes of a `deferred` call.
template <class Handler>
concept awaitable_resumer =
    requires { typename Handler::awaitable_type; } || requires(Handler& own) {
        typename Handler::result_type;
        own.entry_point();
    };

/// Whether `Handler` resumes an `asio::awaitable`, perhaps through binders and adapters.
template <class Handler>
inline constexpr bool is_awaitable_handler =
    awaitable_resumer<Handler> || is_awaitable_handler<wrapped_t<Handler>>;
template <>
inline constexpr bool is_awaitable_handler<void> = false;

template <class Token>
inline constexpr bool has_yield = yield_token<Token> || has_yield<wrapped_t<Token>>;
template <>
inline constexpr bool has_yield<void> = false;

/// Whether a `yield_context` gets the exception as its first argument, and so is to throw it.
template <class Token>
inline constexpr bool yield_rethrows = yield_token<Token> || yield_rethrows<wrapped_t<Token>>;
template <>
inline constexpr bool yield_rethrows<void> = false;
template <class Token>
inline constexpr bool yield_rethrows<boost::asio::as_tuple_t<Token>> = false;
template <class Token, class First, class... Rest>
inline constexpr bool yield_rethrows<boost::asio::prepend_t<Token, First, Rest...>> = false;

} // namespace spillway::detail
