// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/platform/fork_barrier.hpp"

#include <unwind.h>

#include <cstdint>

namespace spillway::detail::platform {

/// The outermost frame of a stack. Nothing records where a fiber's stack is, but this is the same
/// from anywhere on it.
struct stack_root
{
    std::uintptr_t address = 0;
    std::uintptr_t code = 0;
};

/// Of the caller's stack. It takes microseconds.
inline stack_root find_stack_root() noexcept
{
    const fork_barrier
        barrier; // some unwinders take the loader's lock, which a child would inherit
    stack_root root;
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* erased) {
            auto& last = *static_cast<stack_root*>(erased);
            last.address = _Unwind_GetCFA(frame);
            if (const std::uintptr_t code = _Unwind_GetIP(frame)) // a thread's ends with a null
                last.code = code;
            return _URC_NO_REASON;
        },
        &root);
    return root;
}

} // namespace spillway::detail::platform
