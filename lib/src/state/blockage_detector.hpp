// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/platform/thread_activity.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace spillway::detail {

/// Tells whether one more thread would help a reactor that has stalled. It would not if the workers
/// only wait for a processor, or are getting through a backlog as fast as they can compute.
class blockage_detector
{
public:
    struct look
    {
        int thread = 0; ///< 0 if it has not started.
        std::uint64_t progress = 0;
        platform::thread_activity activity = {};
    };

    /// Whether each worker has been held up since an earlier look: asleep, or computing in one
    /// handler.
    bool are_all_held_up(std::vector<look> workers) noexcept
    {
        bool are_all = !workers.empty();
        for (look& now : workers) {
            const auto before = std::ranges::find(earlier_, now.thread, &look::thread);
            const bool is_known = now.thread != 0 && before != earlier_.end();
            are_all = are_all && is_known && is_held_up(*before, now);
            if (is_known && before->progress == now.progress) // the time adds up
                now.activity.cpu_ticks = before->activity.cpu_ticks;
        }
        earlier_ = std::move(workers);
        return are_all;
    }

    void forget() noexcept { earlier_.clear(); }

private:
    static bool is_held_up(const look& before, const look& now) noexcept
    {
        using enum platform::thread_activity::state;
        if (before.activity.now == asleep && now.activity.now == asleep)
            return true;
        // One tick may be a moment on either side of a boundary.
        return before.progress == now.progress &&
               (now.activity.now == unknown ||
                now.activity.cpu_ticks >= before.activity.cpu_ticks + 2);
    }

    std::vector<look> earlier_;
};

} // namespace spillway::detail
