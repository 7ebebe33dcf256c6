// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/opentelemetry.hpp>
#include <spillway/propagator.hpp>

#include <memory>
#include <vector>

namespace spillway::detail {

struct trace_snapshot;

/// What the task, handler or coroutine step that is running has of OpenTelemetry's context. Each
/// that carries a context starts with a new one, and the thread gets its own back afterwards.
struct thread_trace
{
    /// Weak, so that a token can end its attachment from any thread.
    using attachment_list = std::vector<std::weak_ptr<const trace_state>>;

    static thread_trace& own() noexcept;

    /// The latest attachment in the caller's section; or else what it inherited there; or else what
    /// began the section.
    trace_state current() const noexcept;

    /// Whether all the code that will see an attachment made now is of one request, even if the
    /// caller suspends.
    bool confines_attachments() const noexcept;

    void attach(const std::shared_ptr<const trace_state>& added);
    bool has_attached(const std::shared_ptr<const trace_state>& wanted) const noexcept;

    trace_state inherited;
    const trace_snapshot* source = nullptr;             // of `inherited`
    unsigned depth = 0;                                 // the `dispatch_depth` of its start
    std::shared_ptr<const attachment_list> attachments; // shared, as restoring must not throw
    span_ptr task_span;                                 // from `before_task` to `after_task`
};

struct trace_snapshot
{
    trace_state current; // for other work to inherit
    thread_trace thread; // for the thread to get back
};

propagation<trace_snapshot> trace_propagation();

/// `state` with `span` in place of its active span.
trace_state with_active(trace_state state, const span_ptr& span) noexcept;

} // namespace spillway::detail
