// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/time.hpp>

#include <algorithm>

namespace spillway::detail {

/// The clock that manual pools share. Only `pool::advance` moves it.
SPILLWAY_DECL time_point manual_now() noexcept;

/// The clock of a pool or a deadline: the steady one, or the manual one.
class pool_clock
{
public:
    constexpr explicit pool_clock(bool is_manual) noexcept : is_manual_(is_manual) {}

    /// `time` is not `never`.
    static constexpr pool_clock of(time_point time) noexcept
    {
        return pool_clock(time >= manual_epoch);
    }

    /// Manual on a thread that has made a living manual pool, or is running one.
    static pool_clock of_this_thread() noexcept;

    constexpr bool is_manual() const noexcept { return is_manual_; }
    time_point now() const noexcept { return is_manual_ ? manual_now() : detail::now(); }

    time_point after(duration span) const noexcept
    {
        return later(now(), std::max(span, duration::zero()));
    }

    bool owns(time_point time) const noexcept { return time == never || of(time) == *this; }

    /// A time on this clock that is as far off as `time` is on its own.
    time_point adopt(time_point time) const noexcept
    {
        return owns(time) ? time : after(time - std::min(time, of(time).now()));
    }

    friend bool operator==(pool_clock, pool_clock) = default;

private:
    bool is_manual_;
};

/// On its own clock.
inline bool has_passed(time_point time) noexcept
{
    return time != never && pool_clock::of(time).now() >= time;
}

} // namespace spillway::detail
