// SPDX-License-Identifier: BSL-1.0
#pragma once

// Every wait and clock reading of the scheduler.

#include <spillway/detail/config.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace spillway::detail {

/// The steady clock.
inline std::chrono::steady_clock::time_point now() noexcept
{
    return std::chrono::steady_clock::now();
}

/// `now()` in nanoseconds, as it was up to a few milliseconds ago. It is much cheaper to read.
std::int64_t coarse_tick() noexcept;

/// Waits for a moment on the processor; waits longer, and at last asleep, as `round` counts up.
///
/// No wait yields: beside a busy thread that gives away a whole time slice, and for a real-time
/// thread it gives way to nobody.
void back_off(unsigned round) noexcept;

/// The first round in which `back_off` sleeps.
inline constexpr unsigned sleeping_round = 10;

/// Polls `ready`, first after `delay`, until it holds or `limit` has passed. Returns whether it
/// held in time, and not merely after the thread had lost its processor.
bool spin_until(bool (*ready)(void*), void* argument, std::chrono::nanoseconds delay,
                std::chrono::nanoseconds limit) noexcept;

/// A flag that threads can sleep on. A thread that has seen it set may destroy it at once.
class SPILLWAY_DECL event
{
public:
    void set() noexcept;
    void reset() noexcept { state_.store(clear, std::memory_order_relaxed); }
    bool is_set() const noexcept { return state_.load(std::memory_order_acquire) == signalled; }

    /// Returns whether it is set. `time_point::max()` means no limit.
    bool wait_until(std::chrono::steady_clock::time_point deadline) noexcept;

private:
    static constexpr std::uint32_t clear = 0, signalled = 1, slept_on = 2;
    std::atomic<std::uint32_t> state_{clear};
};

} // namespace spillway::detail
