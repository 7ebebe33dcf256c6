// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/platform/system.hpp"

#include <spillway/detail/sync.hpp>

#include <cstddef>

namespace spillway::detail {

inline constexpr std::size_t cache_line = 64;

/// For sections of a few dozen instructions. A thread that finds it held spins briefly, and then
/// sleeps. `unlock` touches nothing after its store, so the next holder may destroy it.
///
/// Unlike a mutex it costs one atomic exchange, not two. The price is that a holder who is
/// preempted between the two steps of `unlock` can miss a sleeper, so no sleep is long.
class spin_lock
{
public:
    bool try_lock() noexcept
    {
        std::uint32_t expected = free;
        return state_.compare_exchange_strong(expected, held, std::memory_order_acquire,
                                              std::memory_order_relaxed);
    }

    void lock() noexcept
    {
        if (!try_lock()) [[unlikely]]
            contend();
    }

    void unlock() noexcept
    {
        auto* const word = &state_;
        const bool has_sleeper = word->load(std::memory_order_relaxed) == slept_on;
        word->store(free, std::memory_order_release);
        if (has_sleeper) [[unlikely]]
            platform::wake_one(word);
    }

private:
    static constexpr std::uint32_t free = 0, held = 1, slept_on = 2;

    void contend() noexcept;

    std::atomic<std::uint32_t> state_{free};
};

} // namespace spillway::detail
