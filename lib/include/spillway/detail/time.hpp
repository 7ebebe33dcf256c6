// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/sync.hpp>

#include <algorithm>
#include <chrono>
#include <type_traits>

namespace spillway {

/// The unit of every time limit. `duration::max()` means no limit.
using duration = std::chrono::steady_clock::duration;

/// A `duration` that is made from any `std::chrono::duration` without overflow: the type of each
/// parameter and option that takes a time. One that is too long, such as `hours::max()`, becomes
/// `duration::max()`, and a fraction of a tick is rounded up.
class saturating_duration : public duration
{
public:
    constexpr saturating_duration() noexcept : duration(zero()) {}

    template <class Rep, class Period>
    constexpr saturating_duration(std::chrono::duration<Rep, Period> span) noexcept
        : duration(saturate(span))
    {
    }

private:
    template <class Span>
    static constexpr duration saturate(Span span) noexcept
    {
        using inexact = std::chrono::duration<double, period>;
        constexpr inexact longest = inexact(max()) * 0.999; // a margin for rounding
        const inexact length = span;
        if (length >= longest)
            return max();
        if (length <= -longest)
            return min();
        if constexpr (std::is_convertible_v<Span, duration>)
            return span;
        else
            return std::chrono::ceil<duration>(length);
    }
};

namespace detail {

using time_point = std::chrono::steady_clock::time_point;

inline constexpr time_point never = time_point::max();

/// The steady clock never gets here, and the manual clock starts here. So a time tells its clock.
inline constexpr time_point manual_epoch{duration::max() / 2};

/// `start + span`, or `never` where that is past the end of its clock.
inline time_point later(time_point start, duration span) noexcept
{
    const time_point end = start < manual_epoch ? manual_epoch : never;
    return span >= end - start ? never : start + span;
}

/// The deadline of a relative limit, which is never in the past.
inline time_point deadline_after(saturating_duration span) noexcept
{
    return later(now(), std::max<duration>(span, duration::zero()));
}

} // namespace detail
} // namespace spillway
