// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/growth.hpp"

#include <algorithm>
#include <cstdint>

namespace spillway::detail {

/// The tickets that are admitted with no other check: those that could neither start a thread, fill
/// the pool nor set a new peak. It also keeps that peak.
class admission_window
{
public:
    /// `read_done` gives the number of tasks that have ended. That is a cache miss, so it is read
    /// only when the old one is used up.
    template <class ReadDone>
    bool admits(std::uint64_t ticket, ReadDone read_done) noexcept
    {
        return ticket < end_ || (room_ > 0 && extend(ticket, read_done()));
    }

    void close() noexcept { end_ = room_ = 0; }

    /// `are_workers_free` says that a worker with no task is sure to be free for one.
    void open(const limits& bounds, const load& now, bool are_workers_free) noexcept
    {
        close();
        if (grows_for_any_task(bounds, now.threads))
            return;
        workers_ = now.workers;
        room_ = (grows_before_queueing(bounds, now.threads) ? 0 : bounds.capacity) +
                (are_workers_free ? workers_ : 0);
    }

    void note_backlog(std::uint64_t tasks) noexcept { peak_ = std::max(peak_, tasks); }
    std::uint64_t peak_backlog() const noexcept { return peak_; }

private:
    bool extend(std::uint64_t ticket, std::uint64_t done) noexcept
    {
        if (ticket >= done + room_)
            return false;
        note_backlog(load{ticket + 1 - done, workers_}.backlog());
        end_ = done + std::min(room_, peak_ + workers_);
        return true;
    }

    std::uint64_t end_ = 0;
    std::uint64_t room_ = 0; // so many tasks may be unfinished
    std::uint64_t workers_ = 0;
    std::uint64_t peak_ = 0;
};

} // namespace spillway::detail
