// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/manual_clock.hpp"

#include <functional>
#include <list>
#include <mutex>
#include <optional>

namespace spillway::detail {

/// What a manual pool has in place of threads.
class manual_state
{
public:
    /// What another pool would give to a thread. It returns whether it is done, as it must be when
    /// the pool `is_ending`.
    using chore = std::function<bool(bool is_ending)>;

    void add(chore next)
    {
        const std::lock_guard lock(mutex_);
        chores_.push_back(std::move(next));
    }

    /// Tries each, and returns whether any is done.
    bool do_chores(bool is_ending)
    {
        std::list<chore> tried;
        std::unique_lock lock(mutex_);
        tried.swap(chores_);
        lock.unlock();
        const bool has_done = tried.remove_if([&](chore& each) { return each(is_ending); }) > 0;
        lock.lock();
        chores_.splice(chores_.begin(), tried);
        return has_done;
    }

    /// One thread at a time runs the pool, or decides that a wait for it could never end.
    std::recursive_mutex turn;

    std::optional<manual_driver> maker{std::in_place}; ///< Until the pool is destroyed.

private:
    std::mutex mutex_;
    std::list<chore> chores_;
};

} // namespace spillway::detail
