// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace spillway::detail {

/// Merges the pool's queue and Asio's into one order, as a one-thread `io_context` has. Programs
/// rely on that: after `socket.close()`, a `post` runs behind the aborted handlers.
///
/// Asio's queue cannot be seen into, so a task leaves a *marker* there. The task waits for its
/// marker, and is then *due*: it runs before Asio's next handler. Guarded by the door.
class interleaving
{
public:
    /// Needs no lock, once the task with this ticket has been seen in the queue.
    bool awaits_marker(std::uint64_t ticket) const noexcept
    {
        return ticket >= barrier_.load(std::memory_order_relaxed);
    }

    /// Without the lock, it is only a hint.
    bool is_due(std::uint64_t ticket) const noexcept { return ticket < due_below(); }

    /// For a task that needs no marker, as Asio has no work.
    void make_due(std::uint64_t ticket) noexcept
    {
        due_below_.store(std::max(due_below(), ticket + 1), std::memory_order_relaxed);
    }

    void marker_sent(std::uint64_t ticket) noexcept
    {
        if (markers_++ == 0)
            barrier_.store(ticket, std::memory_order_relaxed);
    }

    /// Other threads' tasks that lie between two marked ones wait with the later one.
    void marker_arrived(std::uint64_t ticket) noexcept
    {
        make_due(ticket);
        barrier_.store(--markers_ == 0 ? none : due_below(), std::memory_order_relaxed);
    }

private:
    static constexpr std::uint64_t none = std::numeric_limits<std::uint64_t>::max();

    std::uint64_t due_below() const noexcept { return due_below_.load(std::memory_order_relaxed); }

    std::atomic<std::uint64_t> barrier_{none};
    std::atomic<std::uint64_t> due_below_{0};
    std::size_t markers_ = 0;
};

} // namespace spillway::detail
