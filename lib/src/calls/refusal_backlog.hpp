// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

namespace spillway::detail {

/// Counts the refusals that wait for one thread to deliver them, and holds callers back while they
/// are too many.
class refusal_backlog
{
public:
    explicit refusal_backlog(std::size_t limit) noexcept;

    /// Says that this thread delivers the refusals, and so must never wait for them.
    void deliver_on_this_thread() noexcept;

    /// `limit` is called under the lock, so that the last of two changes counts.
    void set_limit(const std::function<std::size_t()>& limit) noexcept;

    void add() noexcept;
    void remove() noexcept;
    std::size_t size() const noexcept;

    /// Whether any pool's backlog is at its limit. It spares the usual call a search for its own.
    static bool is_any_full() noexcept;

    /// Waits until the backlog is under its limit, unless that might be for ever.
    void await_room() noexcept;

    /// For a forked child, where the lock and the condition may remember threads that are gone.
    void survive_fork() noexcept;

private:
    void wait(std::unique_lock<std::mutex>& lock) noexcept;

    std::size_t limit_;
    mutable std::mutex mutex_;
    std::condition_variable shrunk_;
    std::size_t size_ = 0;
    std::size_t allowance_ = 0; // calls that may pass the limit, as the delivering thread is stuck
    std::uint64_t removed_ = 0;
    std::atomic<bool> deliverer_waits_{false}; // for another pool's backlog
};

} // namespace spillway::detail
