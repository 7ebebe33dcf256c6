// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"

#include <spillway/detail/time.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace spillway::detail {

/// What a worker is doing, as far as the scheduler knows.
enum class activity : unsigned char {
    busy,      ///< It will ask what to do next, as after its start.
    polling,   ///< It runs the `io_context`: asleep there, or in a handler, perhaps stuck.
    searching, ///< It is in a pump with no task, and sure to look at the queue.
    working,   ///< It is in a pump, running tasks.
    parked,    ///< It sleeps until it is told to poll.
    leaving,
};

/// The part of a worker that other threads see.
struct worker_state
{
    /// Written by the worker alone, with no lock.
    struct published
    {
        std::atomic<bool> in_reactor{false};
        std::atomic<bool> in_io_handler{false}; ///< One that came through the pool's executor.
        std::atomic<std::uint64_t> io_completed{0};
        std::atomic<std::uint64_t> io_failed{0};
        std::atomic<std::uint64_t> batches{0}; ///< Of tasks.
        std::atomic<time_point> busy_since{never};
        std::atomic<int> thread_id{0};
    };

    bool is_summoned() const noexcept { return summoned.load(std::memory_order_relaxed); }
    bool is_in_io_handler() const noexcept
    {
        return shown.in_io_handler.load(std::memory_order_relaxed);
    }

    std::uint64_t io_ended() const noexcept
    {
        return shown.io_completed.load(std::memory_order_relaxed) +
               shown.io_failed.load(std::memory_order_relaxed);
    }

    bool has_served_since_review() const noexcept { return io_ended() != io_ended_at_review; }

    /// When its task began, or when it was first seen in its I/O handler; or `never`.
    time_point running_since() const noexcept
    {
        const time_point task = shown.busy_since.load(std::memory_order_relaxed);
        return is_in_io_handler() && !has_served_since_review()
                   ? std::min(task, in_io_handler_since)
                   : task;
    }

    published shown;

    /// Set under the lock: after its current task or handler, it must ask what to do next.
    std::atomic<bool> summoned{false};

    // Guarded by the lock.
    list_hook member_hook;
    list_hook activity_hook;
    list_hook woken_hook;
    activity doing = activity::busy;
    bool is_attached = false;
    bool is_awaited = false; ///< It is summoned, and is to be woken for that.
    bool must_tidy = false;
    time_point idle_since{};
    std::uint64_t io_ended_when_idle = 0;
    std::uint64_t io_ended_at_review = 0;
    time_point in_io_handler_since = never;
};

} // namespace spillway::detail
