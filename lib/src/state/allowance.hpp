// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <algorithm>
#include <cstdint>

// Who gets into a full pool: a pure function of how the queue is shared.

namespace spillway::detail {

/// Where a new task's flow stands. These count tasks that have not started.
struct standing
{
    std::uint64_t own = 0;
    std::uint64_t heaviest = 0;  ///< In any one flow of its priority.
    std::uint64_t same_rank = 0; ///< In all those.
    std::uint64_t lower = 0;     ///< Of lower priorities.
    std::uint64_t ahead = 0;     ///< About so many would start before it.
    std::uint64_t ranks_above = 0;
};

/// An eighth, rounded up.
constexpr std::uint64_t allowance_on(std::uint64_t capacity) noexcept
{
    return (capacity + 7) / 8;
}

/// Whether it may pass a bound that is already passed by `excess`. The others repay that, as they
/// meet the policy until the queue is within its bound again.
constexpr bool may_pass_bound(const standing& flow, std::uint64_t excess,
                              std::uint64_t capacity) noexcept
{
    const std::uint64_t allowance = allowance_on(capacity);
    if (excess >= allowance)
        return false;
    const std::uint64_t free = allowance - excess;

    // The last places are for the first calls of higher priorities.
    const std::uint64_t taken = flow.same_rank > 0 ? std::max<std::uint64_t>(flow.own, 1) : 0;
    if (free <= std::min({taken, flow.ranks_above, allowance - 1}))
        return false;

    // The nearer it is to those that it outranks or undercuts, the less it gets.
    const std::uint64_t rival =
        std::max(flow.lower, flow.heaviest - std::min<std::uint64_t>(flow.heaviest, 1));
    return static_cast<double>(flow.own) * static_cast<double>(allowance) <
           static_cast<double>(rival) * static_cast<double>(free);
}

} // namespace spillway::detail
