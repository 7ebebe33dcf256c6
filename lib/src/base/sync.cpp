// SPDX-License-Identifier: BSL-1.0

#include "base/platform/system.hpp"
#include "base/spin_lock.hpp"

#include <spillway/detail/sync.hpp>

#include <algorithm>
#include <thread>

namespace spillway::detail {
namespace {

void relax(unsigned times) noexcept
{
    for (unsigned i = 0; i < times; ++i) {
#if defined(__x86_64__) || defined(__i386__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("isb");
#endif
    }
}

} // namespace

std::int64_t coarse_tick() noexcept
{
    return platform::coarse_time();
}

void back_off(unsigned round) noexcept
{
    if (round < sleeping_round)
        relax(4U << std::min(round, 5U));
    else
        std::this_thread::sleep_for(std::chrono::microseconds(50));
}

bool spin_until(bool (*ready)(void*), void* argument, std::chrono::nanoseconds delay,
                std::chrono::nanoseconds limit) noexcept
{
    const auto start = now();
    for (std::chrono::nanoseconds spent{}; spent < limit; spent = now() - start) {
        if (spent >= delay && ready(argument))
            return true;
        relax(1);
    }
    return false;
}

void spin_lock::contend() noexcept
{
    for (unsigned round = 0; round < sleeping_round; ++round) {
        // Long pauses let the holder take it many times while it has the cache line.
        relax(32U << std::min(round, 2U));
        if (state_.load(std::memory_order_relaxed) == free && try_lock())
            return;
    }
    while (state_.exchange(slept_on, std::memory_order_acquire) != free)
        platform::wait_on(state_, slept_on, now() + std::chrono::microseconds(500));
}

void event::set() noexcept
{
    auto* const word = &state_;
    if (word->exchange(signalled, std::memory_order_release) == slept_on)
        platform::wake_all(word);
}

bool event::wait_until(std::chrono::steady_clock::time_point deadline) noexcept
{
    for (;;) {
        std::uint32_t seen = clear;
        if (!state_.compare_exchange_strong(seen, slept_on, std::memory_order_acquire) &&
            seen == signalled)
            return true;
        if (deadline != std::chrono::steady_clock::time_point::max() && now() >= deadline)
            return false;
        platform::wait_on(state_, slept_on, deadline);
    }
}

} // namespace spillway::detail
