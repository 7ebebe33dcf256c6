// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/call_options.hpp>
#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/scoped_await.hpp>
#include <spillway/error.hpp>

#include <concepts>
#include <utility>

namespace spillway {

namespace detail {

/// The options of a `with`, with the deadline counted from now.
/// @throws std::invalid_argument naming an option that belongs to one call.
SPILLWAY_DECL request_options options_for_request(const call_options& given);

} // namespace detail

/// Calls `function` under the options of a request, and returns its result. They follow its calls
/// to every pool, as a `context_slot` does. It is called even if the deadline has passed.
/// @throws std::invalid_argument for an option that belongs to one call, such as a policy.
template <std::invocable Function>
    requires(!detail::coroutine<std::decay_t<Function>>)
decltype(auto) with(const call_options& request, Function&& function)
{
    const detail::slot_scope scope(
        detail::request_terms::key,
        detail::current_terms_under(detail::options_for_request(request)));
    return detail::call_within(scope, std::forward<Function>(function));
}

/// Returns an awaitable that runs `body` under the options of a request. `body` is an
/// `asio::awaitable`, or a function that returns one.
///
/// Under a `deadline` it runs on a strand, and gets `terminal` cancellation when that passes. An
/// exception that leaves it from then on becomes `refused` with `errc::deadline_exceeded`, and is
/// nested in that unless it was only `operation_aborted`; an earlier one arrives at once,
/// unchanged. If the deadline has passed already, the body does not start.
/// @throws std::invalid_argument for an option that belongs to one call, such as a policy.
template <detail::coroutine Coroutine>
[[nodiscard]] auto with(const call_options& request, Coroutine body)
{
    return detail::await_with(detail::options_for_request(request), std::move(body));
}

} // namespace spillway
