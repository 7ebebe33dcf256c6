// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/sync.hpp>

#include <chrono>

namespace spillway {

/// The unit of every time limit. `duration::max()` means no limit.
using duration = std::chrono::steady_clock::duration;

namespace detail {

using time_point = std::chrono::steady_clock::time_point;

inline constexpr time_point never = time_point::max();

/// `start + span`, or `never` where that would overflow.
inline time_point later(time_point start, duration span) noexcept
{
    return span >= never - start ? never : start + span;
}

/// The deadline of a relative limit in any unit, `hours::max()` included.
template <class Rep, class Period>
time_point deadline_after(std::chrono::duration<Rep, Period> span) noexcept
{
    using seconds = std::chrono::duration<double>;
    if (seconds(span) >= seconds(duration::max() / 2))
        return never;
    return span <= span.zero() ? now() : now() + std::chrono::ceil<duration>(span);
}

} // namespace detail
} // namespace spillway
