// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <atomic>

namespace spillway::detail {

/// All that a task reads while there is no propagator.
inline constinit std::atomic<bool> has_propagators{false};

void clear_each_propagated_variable() noexcept;

/// After each task, so that nothing that it set reaches the next.
inline void clear_propagated_variables() noexcept
{
    if (has_propagators.load(std::memory_order_relaxed)) [[unlikely]]
        clear_each_propagated_variable();
}

} // namespace spillway::detail
