// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>

#include <boost/intrusive/set_hook.hpp>

#include <memory>

namespace spillway::detail {

/// A thread that rings alarms. A pool cannot use its own timers for its deadlines, because those
/// matter most when every worker is stuck. Alarms may run the user's code, so pools share none.
class timekeeper;

/// @throws boost::system::system_error if its thread cannot be started.
std::shared_ptr<timekeeper> make_timekeeper(const char* thread_name);

/// The one that manual pools share. It has no thread, and its alarms are on the manual clock.
std::shared_ptr<timekeeper> manual_timekeeper();

/// Moves the manual clock, and rings each alarm on the way at its own time, on this thread. Returns
/// false, having done nothing, if it is called from one of them.
bool advance_manual_clock(duration span);

/// Where that call is taking the clock, or else where it is.
time_point end_of_advance() noexcept;

/// Starts its thread again in a forked child, as setting an alarm tries to.
/// @throws As `make_timekeeper`.
void require_thread(timekeeper& keeper);

bool is_own_thread(const timekeeper& keeper) noexcept;

/// Waits for the alarm that is ringing now, if any, unless called from it.
void await_ring(timekeeper& keeper) noexcept;

/// Calls a function on a timekeeper's thread, under no lock. The function may destroy the alarm,
/// as the last thing that it does.
class alarm : public boost::intrusive::set_base_hook<>
{
public:
    using function = void (*)(void*) noexcept;

    alarm(std::shared_ptr<timekeeper> keeper, function ring, void* argument) noexcept
        : keeper_(std::move(keeper)), ring_(ring), argument_(argument)
    {
    }
    alarm(const alarm&) = delete;
    alarm& operator=(const alarm&) = delete;
    ~alarm() { cancel(); }

    /// Rings once at `time`, unless it is already set to ring sooner.
    void ring_by(time_point time) noexcept;

    /// Also waits for the function to return, if another thread is in it.
    void cancel() noexcept;

    friend bool operator<(const alarm& a, const alarm& b) noexcept { return a.time_ < b.time_; }

private:
    friend timekeeper;

    std::shared_ptr<timekeeper> keeper_;
    function ring_;
    void* argument_;
    time_point time_{};
};

} // namespace spillway::detail
