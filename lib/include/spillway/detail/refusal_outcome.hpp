// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/error.hpp>
#include <spillway/outcome.hpp>

namespace spillway::detail {

/// How a task that is refused is counted.
constexpr outcome outcome_of(errc reason) noexcept
{
    if (reason == errc::dropped)
        return outcome::dropped;
    return reason == errc::expired || reason == errc::deadline_exceeded ? outcome::expired
                                                                        : outcome::rejected;
}

} // namespace spillway::detail
