// SPDX-License-Identifier: BSL-1.0

// The usual post.

#include "run/intake.hpp"

#include "base/task_access.hpp"
#include "run/outside_handler.hpp"
#include "run/wait_graph.hpp"

#include <spillway/executor.hpp>

namespace spillway::detail {
namespace {

// Stands in a record whose task threw while it was being copied there.
constexpr task_type never_built{0,
                                task_kind::handler,
                                [](void*) { this_thread.top->ending = outcome::rejected; },
                                [](void*, const error_code&) noexcept {},
                                nullptr,
                                nullptr,
                                [](void*) noexcept { return context(); }};

BOOST_NOINLINE void leave_marker(core& target, std::uint64_t ticket) noexcept
try {
    target.io.post_marker(ticket);
} catch (const std::bad_alloc&) { // the task loses its place in Asio's order, and no more
    target.sched.begin_marker();
    target.sched.queue().release_through(ticket);
    target.apply(&scheduler::refresh);
}

BOOST_NOINLINE void wake_for_task(core& target) noexcept
{
    target.apply(&scheduler::wake_for_task);
}

// The wake-up comes last, so that no worker waits for a producer that it has preempted. Until then
// other producers send their own.
BOOST_FORCEINLINE void fill_record(core& target, const task_source& source,
                                   const reservation& reserved)
{
    const task_type& type = *source.type;
    if (reserved.needs_marker)
        leave_marker(target, reserved.at.ticket);
    else if (reserved.is_due)
        this_thread.self->due_below = reserved.at.ticket + 1;
    if (type.kind != task_kind::job) {
        try {
            source.build(reserved.at.entry->storage());
        } catch (...) {
            reserved.at.entry->publish(never_built);
            if (reserved.needs_wake)
                wake_for_task(target);
            throw;
        }
        reserved.at.entry->publish(type);
    }
    if (reserved.needs_wake) [[unlikely]]
        wake_for_task(target);
}

BOOST_FORCEINLINE bool try_usual_post(core& target, const task_source& source,
                                      const queue_node* job = nullptr)
{
    const reservation reserved = target.sched.try_append(source, calling_poster(target), job);
    if (reserved) [[likely]]
        fill_record(target, source, reserved);
    return static_cast<bool>(reserved);
}

reservation try_reserve_in_order(core& target, const request& offered, ordered_task_ptr& memory)
{
    for (;; memory = ordered_task::make(*offered.source.type)) {
        bool needs_memory = false;
        const reservation reserved = target.sched.try_append_ordered(
            offered.source, offered.order, offered.owner, memory, needs_memory);
        if (!needs_memory)
            return reserved;
    }
}

BOOST_FORCEINLINE void post_handler(core& target, std::size_t flags, const task_source& handler)
{
    if (!try_usual_post(target, handler)) [[unlikely]]
        admit_slowly(target, {handler, route_of(flags)});
}

// Posts the handler and waits until it has run, or has been destroyed with the pool.
void execute_and_wait(core& target, std::size_t flags, const task_source& handler)
{
    if (target.is_driven_by_this_thread())
        target.refuse_to_block("blocking.always");
    event finished;
    const auto signal = [](event* flag) { flag->set(); };
    struct call
    {
        std::unique_ptr<event, decltype(signal)> on_destruction;
        task function;
        void operator()()
        {
            const awaited_task mark(on_destruction.get());
            function();
        }
    };
    with_source<call, task_kind::handler>(
        std::allocator<void>(),
        [&](const task_source& source) { post_handler(target, flags, source); },
        call{{&finished, signal}, task_access::build(handler)});
    const wait_edge edge(target, wait_edge::any_worker, &finished);
    finished.wait_until(never);
}

} // namespace

poster calling_poster(const core& target) noexcept
{
    const worker* const self = target.own_worker();
    return self ? self->posts_as : poster::outsider;
}

void fill(core& target, const task_source& source, const reservation& reserved)
{
    fill_record(target, source, reserved);
}

void execute(pool& target, std::size_t flags, const task_source& handler)
{
    core& state = core::of(target);
    if (!(flags & blocks_never)) [[unlikely]] {
        if (state.io.runs_on_this_thread() && dispatch_outside(state, handler))
            return;
        if (flags & blocks_always)
            return execute_and_wait(state, flags, handler);
    }
    post_handler(state, flags, handler);
}

void execute_in_order(core& target, std::size_t flags, const task_source& handler,
                      const task_class& order)
{
    if (!(flags & blocks_never) && target.io.runs_on_this_thread() &&
        dispatch_outside(target, handler))
        return;
    admit(target, {.source = handler, .way = route_of(flags), .order = order});
}

error_code admit(core& target, const request& offered)
{
    if (offered.owner && offered.owner->is_forecast)
        return admit_slowly(target, offered);
    if (offered.order.is_plain()) [[likely]]
        return try_usual_post(target, offered.source, offered.owner)
                   ? error_code()
                   : admit_slowly(target, offered);
    ordered_task_ptr memory;
    const reservation reserved = try_reserve_in_order(target, offered, memory);
    if (!reserved)
        return admit_slowly(target, offered, std::move(memory));
    fill(target, offered.source, reserved);
    return {};
}

} // namespace spillway::detail
