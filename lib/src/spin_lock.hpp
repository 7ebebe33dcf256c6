// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/sync.hpp>

#include <cstddef>

namespace spillway::detail {

inline constexpr std::size_t cache_line = 64;

/// For sections of a few dozen instructions. Unlike a mutex it costs one atomic exchange, not two,
/// and `unlock` touches nothing after its store, so the next holder may destroy it.
class spin_lock
{
public:
    void lock() noexcept
    {
        if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
            contend();
    }

    void unlock() noexcept { held_.store(false, std::memory_order_release); }

private:
    void contend() noexcept
    {
        unsigned round = 0;
        do
            back_off(round++);
        while (held_.load(std::memory_order_relaxed) ||
               held_.exchange(true, std::memory_order_acquire));
    }

    std::atomic<bool> held_{false};
};

} // namespace spillway::detail
