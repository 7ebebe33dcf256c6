// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

// Who gets into a full pool.

namespace spillway::detail {

/// Where a new task's flow stands. These count tasks that have not started.
struct standing
{
    std::uint64_t own = 0;
    std::uint64_t heaviest = 0;  ///< In any one flow of its priority.
    std::uint64_t same_rank = 0; ///< In all those.
    std::uint64_t lower = 0;     ///< Of lower priorities.
    std::uint64_t higher = 0;
    std::uint64_t ahead = 0; ///< About so many would start before it.
    std::uint64_t ranks_above = 0;
};

/// An eighth, rounded up.
constexpr std::uint64_t allowance_on(std::uint64_t capacity) noexcept
{
    return (capacity + 7) / 8;
}

/// The places by which a queue may pass its bound for those who outrank or undercut the rest. Each
/// task that leaves the queue repays one, as the rest meet the policy until it is within its bound
/// again.
class allowance
{
public:
    /// A task that finds a free worker, as one beside a hot key does, has no place to give back.
    /// Nor has one that starts while it waits for room.
    void note_unqueued() noexcept { ++unqueued_; }

    /// Handlers may have taken the queue further over than that, which `excess` includes.
    /// `started` counts all tasks that have got a worker or been removed.
    void review(std::uint64_t capacity, std::uint64_t excess, std::uint64_t started) noexcept
    {
        const std::uint64_t left = std::max(left_, started - std::min(started, unqueued_));
        size_ = allowance_on(capacity);
        used_ = std::min(excess, used_ - std::min(used_, left - std::exchange(left_, left)));
    }

    /// These take a place if they return true.
    bool admits(const standing& flow) noexcept
    {
        if (used_ >= size_)
            return false;
        const std::uint64_t free = size_ - used_;

        // The last places are for the first calls of higher priorities.
        const std::uint64_t taken = flow.same_rank > 0 ? std::max<std::uint64_t>(flow.own, 1) : 0;
        if (free + flow.higher <= std::min({taken, flow.ranks_above, size_ - 1}))
            return false;

        // The nearer it is to those that it outranks or undercuts, the less it gets.
        const std::uint64_t rival = std::max(flow.lower, flow.heaviest - (flow.own > 0 ? 1 : 0));
        return take_if(static_cast<double>(flow.own) * static_cast<double>(size_) <
                       static_cast<double>(rival) * static_cast<double>(free));
    }

    /// For a task that waits only for its key, while workers idle. Of those `held`, so many are its
    /// key's.
    bool admits_beside_hot_key(std::uint64_t own, std::uint64_t held) noexcept
    {
        return take_if(2 * used_ < size_ && 3 * own < held);
    }

private:
    bool take_if(bool may) noexcept
    {
        used_ += may ? 1 : 0;
        return may;
    }

    std::uint64_t size_ = 0;
    std::uint64_t used_ = 0;
    std::uint64_t unqueued_ = 0;
    std::uint64_t left_ = 0;
};

} // namespace spillway::detail
