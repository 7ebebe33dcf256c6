// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context_slot.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/options.hpp>

#include <opentelemetry/context/context.h>
#include <opentelemetry/nostd/shared_ptr.h>
#include <opentelemetry/trace/span.h>
#include <opentelemetry/trace/tracer.h>

#include <concepts>
#include <utility>

namespace spillway {

namespace detail {

using span_ptr = opentelemetry::nostd::shared_ptr<opentelemetry::trace::Span>;

/// OpenTelemetry's context, as some code has made it current.
struct trace_state
{
    opentelemetry::context::Context values;

    /// `values` before Spillway set a span. A context is a list that only grows, so the next span
    /// is set on this, or a chain of tasks would keep every span that it ever had.
    opentelemetry::context::Context base;

    /// Names the innermost `with_span` or `with_trace_context` that it belongs to, or is 0.
    context_key section = 0;
};

SPILLWAY_DECL const context_slot<trace_state>& trace_slot() noexcept;

/// @throws std::logic_error before `install_opentelemetry`.
SPILLWAY_DECL trace_state begin_section(const span_ptr& span);
SPILLWAY_DECL trace_state begin_section(const opentelemetry::context::Context& values);

// A coroutine, so that the baggage is that of the awaiter, and not of whoever made the awaitable.
template <class Change, class Coroutine, class T = coroutine_result_t<Coroutine>>
boost::asio::awaitable<T> await_section(Change change, Coroutine body)
{
    auto section = trace_slot().with(detail::begin_section(change), std::move(body));
    co_return co_await std::move(section);
}

} // namespace detail

/// Makes OpenTelemetry's current context, with its span and baggage, part of Spillway's, for the
/// rest of the process. It replaces the `RuntimeContextStorage`, so call it before any span is made
/// and any other thread uses OpenTelemetry. A second call does nothing.
///
/// A `trace::Scope` on a thread's stack works as ever. One in a coroutine or in the heap lasts
/// until the end of the task or the next suspension, and only in work that has a current context
/// already; elsewhere it is ignored, with one line on standard error.
SPILLWAY_DECL void install_opentelemetry();

/// Calls `function` with `span` active, and returns its result. It does not end the span.
/// @throws std::logic_error before `install_opentelemetry`.
template <std::invocable Function>
    requires(!detail::coroutine<std::decay_t<Function>>)
decltype(auto) with_span(const detail::span_ptr& span, Function&& function)
{
    return detail::trace_slot().with(detail::begin_section(span), std::forward<Function>(function));
}

/// Returns an awaitable that runs `body` with `span` active, across every `co_await` inside. `body`
/// is an `asio::awaitable`, or a function that returns one. It does not end the span.
template <detail::coroutine Coroutine>
[[nodiscard]] auto with_span(detail::span_ptr span, Coroutine body)
{
    return detail::await_section(std::move(span), std::move(body));
}

/// As `with_span`, for a whole context, such as one extracted from a request's headers.
template <std::invocable Function>
    requires(!detail::coroutine<std::decay_t<Function>>)
decltype(auto) with_trace_context(const opentelemetry::context::Context& values,
                                  Function&& function)
{
    return detail::trace_slot().with(detail::begin_section(values),
                                     std::forward<Function>(function));
}

template <detail::coroutine Coroutine>
[[nodiscard]] auto with_trace_context(opentelemetry::context::Context values, Coroutine body)
{
    return detail::await_section(std::move(values), std::move(body));
}

/// Returns `settings` with hooks that give a span to each task that is offered under an active
/// span, whether it runs or is refused. The hooks that it had run inside that span. Handlers that
/// come through an executor get none. Set the name first.
/// @throws std::invalid_argument if `tracer` is null.
/// @throws std::logic_error before `install_opentelemetry`.
SPILLWAY_DECL options traced(options settings,
                             opentelemetry::nostd::shared_ptr<opentelemetry::trace::Tracer> tracer);

} // namespace spillway
