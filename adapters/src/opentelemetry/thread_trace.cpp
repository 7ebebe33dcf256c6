// SPDX-License-Identifier: BSL-1.0

#include "thread_trace.hpp"

#include <spillway/detail/call_stack.hpp>

#include <opentelemetry/trace/context.h>

#include <algorithm>
#include <cstddef>
#include <new>

namespace spillway::detail {
namespace {

void install_snapshot(const trace_snapshot& snapshot)
{
    thread_trace& thread = thread_trace::own();
    const unsigned depth = dispatch_depth();
    // A task enters its context again inside its hooks', and keeps the span that they gave it.
    const bool is_same_task = thread.source == &snapshot && thread.depth == depth;
    thread = {.inherited = is_same_task ? thread.current() : snapshot.current,
              .source = &snapshot,
              .depth = depth};
}

} // namespace

const context_slot<trace_state>& trace_slot() noexcept
{
    static const context_slot<trace_state> slot;
    return slot;
}

// It is emptied and never destroyed, since the destructors of static objects still use it.
thread_trace& thread_trace::own() noexcept
{
    alignas(thread_trace) thread_local std::byte room[sizeof(thread_trace)];
    thread_local thread_trace* const made = new (room) thread_trace;
    thread_local const struct emptier
    {
        ~emptier() { std::exchange(*made, {}); }
    } at_exit;
    return *made;
}

// A section is in a slot, so it stays with a fiber that yields, whereas the rest stay with the
// thread.
trace_state thread_trace::current() const noexcept
{
    const trace_state* const start = trace_slot().get();
    const context_key section = start ? start->section : 0;
    for (std::size_t i = attachments ? attachments->size() : 0; i-- > 0;) {
        if (const auto found = (*attachments)[i].lock(); found && found->section == section)
            return *found;
    }
    if (inherited.section == section)
        return inherited;
    return start ? *start : trace_state();
}

// Several coroutines may run between a start and its end: in a strand's batch, or when one starts
// another inline. They are known to be one request's only if they share its context.
bool thread_trace::confines_attachments() const noexcept
{
    const bool is_in_request =
        trace_slot().get() || inherited.values != opentelemetry::context::Context();
    const bool is_dispatched_inline = source && depth != dispatch_depth();
    return is_in_request && !is_dispatched_inline;
}

void thread_trace::attach(const std::shared_ptr<const trace_state>& added)
{
    auto list = attachments ? *attachments : attachment_list();
    std::erase_if(list, [](const auto& each) { return each.expired(); });
    list.emplace_back(added);
    attachments = std::make_shared<attachment_list>(std::move(list));
}

bool thread_trace::has_attached(const std::shared_ptr<const trace_state>& wanted) const noexcept
{
    return attachments && std::ranges::any_of(*attachments, [&](const auto& each) {
               return each.lock() == wanted;
           });
}

propagation<trace_snapshot> trace_propagation()
{
    return {
        .capture =
            [] {
                const thread_trace& thread = thread_trace::own();
                return trace_snapshot{thread.current(), thread};
            },
        .install = install_snapshot,
        .clear = [] { thread_trace::own() = {}; },
        .restore = [](const trace_snapshot& saved) { thread_trace::own() = saved.thread; },
    };
}

trace_state with_active(trace_state state, const span_ptr& span) noexcept
{
    state.values = opentelemetry::trace::SetSpan(state.base, span);
    return state;
}

} // namespace spillway::detail
