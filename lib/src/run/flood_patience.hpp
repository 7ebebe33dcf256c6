// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>

#include <algorithm>
#include <cstdint>

namespace spillway::detail {

/// How long a worker lets a flood gather before it looks at the queue again. Right behind the
/// producer, it would make that fetch the same cache line for every task.
class flood_patience
{
public:
    /// The worker has found the queue empty after so many tasks.
    duration after(std::uint64_t tasks) noexcept
    {
        if (tasks > 0) {
            const bool is_flood = tasks >= 2 && least * tasks >= delay_;
            delay_ = is_flood ? std::clamp(2 * delay_, least, most) : delay_ / 2;
        }
        return delay_;
    }

private:
    static constexpr duration least = std::chrono::nanoseconds(80);
    static constexpr duration most = 32 * least;

    duration delay_{};
};

} // namespace spillway::detail
