// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/outcome.hpp>

// The outcomes of a task that was stopped after it had started. Overload control must know that it
// ran, and users see it as expired or cancelled.
namespace spillway::detail {

inline constexpr outcome stopped_by_deadline{static_cast<unsigned char>(outcome::abandoned) + 1};
inline constexpr outcome stopped_by_cancellation{static_cast<unsigned char>(outcome::abandoned) +
                                                 2};

constexpr bool has_run(outcome way) noexcept
{
    return way <= outcome::failed || way >= stopped_by_deadline;
}

constexpr outcome as_users_see(outcome way) noexcept
{
    if (way == stopped_by_deadline)
        return outcome::expired;
    return way == stopped_by_cancellation ? outcome::cancelled : way;
}

} // namespace spillway::detail
