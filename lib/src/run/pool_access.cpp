// SPDX-License-Identifier: BSL-1.0

#include "run/core.hpp"
#include "system/timekeeper.hpp"

#include <spillway/detail/pool_access.hpp>

namespace spillway::detail {

core& core_of(const pool& owner) noexcept
{
    return core::of(owner);
}

pool* owner_of(const core& state) noexcept
{
    return state.owner();
}

std::stop_token closing_token(const pool& target) noexcept
{
    return core::of(target).sched.sources().closing.get_token();
}

const reporter& reporter_of(const pool& target) noexcept
{
    return core::of(target);
}

const reporter& reporter_of(const core& state) noexcept
{
    return state;
}

pool_clock clock_of(const pool& target) noexcept
{
    return core::of(target).sched.clock();
}

timer_thread::timer_thread(pool_clock clock, const char* name)
    : keeper_(clock.is_manual() ? manual_timekeeper() : make_timekeeper(name))
{
}

timer_thread::timer::timer(const timer_thread& on, void (*ring)(void*) noexcept, void* argument)
    : alarm_(std::make_unique<alarm>(on.keeper_, ring, argument))
{
}

timer_thread::timer::~timer() = default;

void timer_thread::timer::ring_by(time_point time) noexcept
{
    alarm_->ring_by(time);
}

void timer_thread::timer::cancel() noexcept
{
    alarm_->cancel();
}

} // namespace spillway::detail
