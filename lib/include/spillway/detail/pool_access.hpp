// SPDX-License-Identifier: BSL-1.0
#pragma once

// What schedules and retries need beyond the public API. Only the library calls these.

#include <spillway/detail/pool_clock.hpp>
#include <spillway/detail/time.hpp>

#include <memory>
#include <stop_token>

namespace spillway {
class pool;
}

namespace spillway::detail {

class alarm;
class core;
class reporter;
class timekeeper;

/// A stop is requested when the pool closes. After a restart there is a new token.
std::stop_token closing_token(const pool& target) noexcept;

pool_clock clock_of(const pool& target) noexcept;

/// The way to the pool's error handler. A job has only the `core`.
const reporter& reporter_of(const pool& target) noexcept;
const reporter& reporter_of(const core& state) noexcept;

/// A thread for timers that must not wait for a worker, and that run the user's code, which would
/// hold up the pool's own deadlines. It lasts as long as any of its timers.
class timer_thread
{
public:
    /// For the manual clock there is no thread: its timers ring in `pool::advance`.
    /// @throws std::system_error if it cannot be started.
    timer_thread(pool_clock clock, const char* name);

    /// Calls a function on that thread. The function may destroy the timer, as its last act.
    class timer
    {
    public:
        timer(const timer_thread& on, void (*ring)(void*) noexcept, void* argument);
        ~timer();

        /// Rings once at `time`, unless it is already set to ring sooner.
        void ring_by(time_point time) noexcept;

        /// Also waits for the function to return, if another thread is in it.
        void cancel() noexcept;

    private:
        const std::unique_ptr<alarm> alarm_;
    };

private:
    std::shared_ptr<timekeeper> keeper_;
};

} // namespace spillway::detail
