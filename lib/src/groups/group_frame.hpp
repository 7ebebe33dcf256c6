// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/thread_state.hpp"

#include <spillway/detail/group_state.hpp>

#include <cstdint>
#include <utility>

namespace spillway::detail {

/// Records, while it lives, that the calling thread runs a task of a group.
class group_frame
{
public:
    /// A task `is_fetched` unless its own waiter has taken it back. That waiter may be idle
    /// elsewhere.
    BOOST_FORCEINLINE group_frame(const group_state& group, bool is_fetched) noexcept
        : group_(&group),
          outer_(std::exchange(this_thread.group, this)),
          fetched_(is_fetched ? this
                   : outer_   ? outer_->fetched_
                              : nullptr)
    {
    }
    group_frame(const group_frame&) = delete;
    group_frame& operator=(const group_frame&) = delete;
    ~group_frame() { this_thread.group = outer_; }

    static bool is_inside(const group_state& group) noexcept
    {
        const group_frame* frame = this_thread.group;
        while (frame && frame->group_ != &group)
            frame = frame->outer_;
        return frame != nullptr;
    }

    /// The group of the fetched task on whose stack `child` lies, and which so cannot end before
    /// it.
    BOOST_FORCEINLINE static const group_state* ancestor_of(const group_state* child) noexcept
    {
        const group_frame* const fetched =
            this_thread.group ? this_thread.group->fetched_ : nullptr;
        const auto address = reinterpret_cast<std::uintptr_t>(child);
        return fetched && address > stack_position() && address < fetched->position_
                   ? fetched->group_
                   : nullptr;
    }

private:
    BOOST_FORCEINLINE static std::uintptr_t stack_position() noexcept
    {
        return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    }

    const group_state* const group_;
    const group_frame* const outer_;
    const group_frame* const fetched_;
    const std::uintptr_t position_ = stack_position();
};

} // namespace spillway::detail
