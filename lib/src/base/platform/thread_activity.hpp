// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstdint>

namespace spillway::detail::platform {

/// What the system knows of one of this process's threads. Where it does not tell, both are
/// unknown.
struct thread_activity
{
    enum class state : unsigned char {
        unknown,
        runnable,
        asleep,
    };

    state now = state::unknown;
    std::uint64_t cpu_ticks = 0; ///< Of 10 ms.
};

/// Never 0.
int id_of_this_thread() noexcept;

thread_activity activity_of(int thread) noexcept;

} // namespace spillway::detail::platform
