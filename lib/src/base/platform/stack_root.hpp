// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/platform/fork_barrier.hpp"
#include "base/platform/system.hpp"

#include <unwind.h>

#include <cstdint>

namespace spillway::detail::platform {

/// Of the caller's stack. It takes microseconds.
inline stack_extent find_stack_root() noexcept
{
    const fork_barrier
        barrier; // some unwinders take the loader's lock, which a child would inherit
    stack_extent stack;
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* erased) {
            auto& seen = *static_cast<stack_extent*>(erased);
            seen.lowest = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
            seen.root = _Unwind_GetCFA(frame);
            if (const std::uintptr_t code = _Unwind_GetIP(frame)) // a thread's ends with a null
                seen.entry_code = code;
            return _URC_NO_REASON;
        },
        &stack);
    return stack;
}

} // namespace spillway::detail::platform
