// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>
#include <spillway/options.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

// When a pool queues, grows and is full: pure functions of its limits and its load.

namespace spillway::detail {

struct limits
{
    static constexpr std::uint64_t unbounded = std::uint64_t{1} << 62;

    std::size_t core_threads = 0;
    std::size_t max_threads = 0;
    std::uint64_t capacity = 0;
    bool threads_first = false;
    bool core_threads_retire = false;
    duration keep_alive{};
    std::size_t thread_limit = unbounded; ///< What adaptive growth and reserved threads leave.
    std::size_t reserved_threads = 0;

    constexpr std::size_t most_task_threads() const noexcept
    {
        return std::min(max_threads, thread_limit);
    }
};

/// `settings` has its thread counts filled in.
inline limits limits_of(const options& settings) noexcept
{
    return {settings.core_threads.value_or(0),
            settings.max_threads.value_or(0),
            settings.queue.capacity().value_or(limits::unbounded),
            settings.growth != growth_order::queue_first,
            settings.core_threads_retire,
            settings.keep_alive,
            limits::unbounded,
            settings.reserved_threads};
}

/// A task takes a place in the queue only if there is no worker for it. Counting so, and not by
/// what the queue holds, makes admission independent of how fast an idle worker wakes.
struct load
{
    std::uint64_t tasks = 0; ///< Admitted and not ended, whether they have started or not.
    std::size_t workers = 0; ///< Those that can run tasks: all but those in an I/O handler.
    std::size_t threads = 0; ///< Those that the pool has started for tasks.
    std::uint64_t held = 0;  ///< The tasks that wait for their keys, and can use no worker.

    constexpr std::uint64_t runnable() const noexcept { return tasks - std::min(tasks, held); }
    constexpr bool has_free_worker() const noexcept { return runnable() < workers; }

    /// Whether a task waits for a worker, and not only for its key.
    constexpr bool is_contended() const noexcept { return runnable() > workers; }

    constexpr std::uint64_t backlog() const noexcept
    {
        return tasks - std::min<std::uint64_t>(runnable(), workers);
    }

    /// As a task that is held sees it.
    constexpr load without_free_workers() const noexcept
    {
        return {tasks, std::min<std::uint64_t>(workers, runnable()), threads, held};
    }

    constexpr std::uint64_t excess(const limits& bounds) const noexcept
    {
        return backlog() - std::min(backlog(), bounds.capacity);
    }
    constexpr bool has_room(const limits& bounds, std::uint64_t allowance = 0) const noexcept
    {
        return has_free_worker() || backlog() < bounds.capacity + allowance;
    }
};

/// How many tasks of groups a worker may keep beside the queue: enough for a deep recursion, or
/// else its part of half the capacity.
constexpr std::size_t shelf_size(const limits& bounds) noexcept
{
    constexpr std::uint64_t deep = 64;
    const std::uint64_t half = bounds.capacity / 2;
    return std::max(std::min(half, deep), half / std::max<std::size_t>(bounds.max_threads, 1));
}

/// Whether the pool starts a thread, and does not queue, when no worker is idle.
constexpr bool grows_before_queueing(const limits& bounds, std::size_t threads) noexcept
{
    return threads < bounds.most_task_threads() &&
           (bounds.threads_first || threads < std::max<std::size_t>(bounds.core_threads, 1));
}

/// Whether it does so even when one is. Where core threads retire that would only replace each
/// one that does, and a trickle would keep them all alive.
constexpr bool grows_for_any_task(const limits& bounds, std::size_t threads) noexcept
{
    return threads < bounds.core_threads && !bounds.core_threads_retire;
}

/// Whether one more task gets a new thread.
constexpr bool needs_thread(const limits& bounds, const load& now) noexcept
{
    return grows_for_any_task(bounds, now.threads) ||
           (!now.has_free_worker() && grows_before_queueing(bounds, now.threads)) ||
           (now.threads < bounds.most_task_threads() && !now.has_room(bounds));
}

/// Whether a task that has run out of time in the queue, or would, gets the pool one.
constexpr bool expiry_needs_thread(const limits& bounds, const load& now) noexcept
{
    return now.threads < bounds.most_task_threads() && !now.has_free_worker();
}

/// Whether tasks that are already queued should have had one, as after a change of limits.
constexpr bool backlog_needs_thread(const limits& bounds, load now) noexcept
{
    if (!now.is_contended())
        return false;
    --now.tasks;
    return needs_thread(bounds, now);
}

} // namespace spillway::detail
