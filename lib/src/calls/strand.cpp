// SPDX-License-Identifier: BSL-1.0

#include "base/task_access.hpp"
#include "calls/class_of.hpp"
#include "run/intake.hpp"

#include <spillway/strand.hpp>

#include <atomic>
#include <memory>

namespace spillway {
namespace detail {
namespace {

struct strand_state : strand_handle
{
    strand_state(pool& target, std::unique_ptr<key_line> made) noexcept
        : strand_handle{target, *made}, owner(&core::of(target)), owned_line(std::move(made))
    {
    }
    strand_state(const strand_state&) = delete;
    strand_state& operator=(const strand_state&) = delete;
    ~strand_state() { owner->apply(&scheduler::give_up_strand, std::move(owned_line)); }

    const core_ptr owner;
    std::unique_ptr<key_line> owned_line;
    std::atomic<std::size_t> references{1};
};

// As a dispatch on the pool's own executor is, it is part of whatever the worker is running.
bool try_run_inline(pool& target, key_line& line, const task_source& handler)
{
    core& state = core::of(target);
    if (!state.own_worker() || task_frame::too_deep())
        return false;
    const bool is_inside = key_scope::is_inside(line);
    if (!is_inside && !state.sched.enter_strand(line))
        return false;
    const auto leave = [&](key_line* entered) { state.apply(&scheduler::leave_strand, *entered); };
    const std::unique_ptr<key_line, decltype(leave)> held(is_inside ? nullptr : &line, leave);
    with_stack_room(*handler.type, [&](void* storage) {
        handler.build(storage);
        enter_inline(target, blocks_always);
        run_inline(target, [&] { handler.type->run(storage); });
    });
    return true;
}

} // namespace
} // namespace detail

using detail::strand_state;

strand::strand(pool& target)
    : word_(reinterpret_cast<std::uintptr_t>(static_cast<detail::strand_handle*>(
          new strand_state(target, std::make_unique<detail::key_line>()))))
{
}

strand::strand(const strand& other, std::size_t flags) noexcept
    : word_(other.word_ - other.flags() + flags)
{
    if (word_ == 0)
        return;
    auto& state = static_cast<strand_state&>(handle());
    state.references.fetch_add(1, std::memory_order_relaxed);
    if (flags & detail::tracks_work)
        state.owner->work_started();
}

void strand::release() noexcept
{
    auto& state = static_cast<strand_state&>(handle());
    if (flags() & detail::tracks_work)
        state.owner->work_finished();
    if (state.references.fetch_sub(1, std::memory_order_acq_rel) == 1)
        delete &state;
}

void strand::execute_source(const detail::task_source& handler,
                            const spillway::context& bound) const
{
    detail::key_line& line = handle().line;
    if (!(flags() & detail::blocks_never) && detail::try_run_inline(context(), line, handler))
        return;
    detail::task_class order = detail::class_of(bound);
    order.line = &line;
    order.is_keyed = true;
    detail::admit(detail::core::of(context()),
                  {.source = handler, .way = detail::route_of(flags()), .order = order});
}

} // namespace spillway
