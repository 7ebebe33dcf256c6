// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

// A stackful coroutine can suspend inside a scope and resume on another thread, and nobody tells
// us. So a scope on a fiber's stack is kept under that fiber, and never in the thread.

namespace spillway::detail {

/// A fiber that is inside a scope, which proves that its stack has not been freed or reused.
struct scoped_fiber
{
    context_scope* innermost = nullptr; // only the fiber itself uses it

    std::uintptr_t root = 0;
    std::uintptr_t entry_code = 0;
    std::uintptr_t lowest_own = 0;      // from here up to the root is this stack
    std::uintptr_t highest_foreign = 0; // the stack ends somewhere above this
};

inline constinit std::atomic<std::size_t> fibers_in_scopes{0};

/// The caller's fiber, if it is inside a scope.
scoped_fiber* find_scoped_fiber() noexcept;

/// The caller's fiber, which is about to enter a scope; or null on the thread's own stack.
scoped_fiber* find_or_add_scoped_fiber();

/// Call when `fiber` has left its outermost scope.
void remove_scoped_fiber(const scoped_fiber& fiber) noexcept;

} // namespace spillway::detail
