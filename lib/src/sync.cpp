// SPDX-License-Identifier: BSL-1.0

#include "platform/system.hpp"

#include <spillway/detail/sync.hpp>

#include <thread>
#include <utility>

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
    // Long pauses let a lock's holder take it many times while it has the cache line. The sleep
    // lets a holder of lower priority run.
    if (round < yielding_round)
        relax(4U << round);
    else if (round < 16)
        std::this_thread::yield();
    else
        std::this_thread::sleep_for(std::chrono::microseconds(50));
}

bool spin_until(bool (*ready)(void*), void* argument, std::chrono::nanoseconds delay,
                std::chrono::nanoseconds limit) noexcept
{
    // Past this, whoever we wait for may be waiting for our processor.
    constexpr std::chrono::microseconds selfish(3);

    // A yield this slow has let another thread run, so spinning here is holding somebody up.
    constexpr std::chrono::nanoseconds handover(1200);
    thread_local constinit bool shares_processor = false;

    const auto start = now();
    for (std::chrono::nanoseconds spent{}; spent < limit;) {
        if ((spent >= delay || shares_processor) && ready(argument))
            return true;
        const bool yields = shares_processor || spent >= selfish;
        if (yields)
            std::this_thread::yield();
        else
            relax(1);
        const auto before = std::exchange(spent, now() - start);
        shares_processor = yields && spent - before >= handover;
    }
    return ready(argument);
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
