// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <atomic>

// A forked child has only the thread that forked, and every lock is as the others left it.

namespace spillway::detail {

/// How many forks lie between the first call of this function and the calling process.
unsigned fork_generation() noexcept;

/// The process's one `T`. A forked child gets a new one. None is ever destroyed, as threads may
/// outlive `main`.
template <class T>
T& process_wide()
{
    struct instance
    {
        instance* parents; // so that it does not look like a leak
        unsigned generation;
        T value{};
    };
    static constinit std::atomic<instance*> current{nullptr};
    const unsigned generation = fork_generation();
    instance* found = current.load(std::memory_order_acquire);
    if (found && found->generation == generation)
        return found->value;
    auto* const made = new instance{found, generation};
    if (current.compare_exchange_strong(found, made, std::memory_order_acq_rel))
        return made->value;
    delete made;
    return found->value;
}

} // namespace spillway::detail
