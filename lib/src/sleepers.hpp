// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "worker.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

namespace spillway::detail {

/// Which idle workers there are, and whom to wake. Guarded by the door; it makes no calls itself.
///
/// An idle worker is *searching* (awake or being woken, and sure to look at the queue), *seated* in
/// the reactor, or *parked*. One parked worker may be the *watcher*, which looks after a short nap.
///
/// Invariant: while a task is queued and a worker sleeps, there is a searcher, a watcher or a kick
/// on its way to the reactor. Producers keep it by calling `pick` after each task, and a searcher
/// that finds one does the same for the rest. So one wake-up is in flight at a time.
class sleepers
{
public:
    /// Whom to wake, once the door is unlocked.
    struct wake_order
    {
        worker* sleeper = nullptr;
        bool kick = false;
    };

    bool covered() const noexcept { return searching_ > 0 || watcher_ != nullptr; }
    bool wake_needed() const noexcept { return wake_needed_; }

    /// For use without the door. A stale answer costs only a needless wake-up or lock.
    bool seems_to_need_wake() const noexcept { return hints_.wake.load(std::memory_order_relaxed); }
    bool seems_unseated() const noexcept { return seems_seated(0); }
    bool seems_seated_alone() const noexcept { return seems_seated(1); }

    std::size_t parked() const noexcept { return parked_.size(); }
    std::size_t seated() const noexcept { return seated_; }
    long kicks_pending() const noexcept { return kicks_pending_; }
    const worker* watcher() const noexcept { return watcher_; }

    /// A parked worker comes first, as a seated one may be stuck in a handler that we cannot see.
    wake_order pick() noexcept
    {
        if (!wake_needed_)
            return {};
        if (!parked_.empty())
            return pick_parked();
        return pick_seated();
    }

    wake_order pick_seated() noexcept
    {
        if (seated_ == 0 || kicks_pending_ > 0)
            return {};
        kick_sent();
        return {nullptr, true};
    }

    /// The most recently parked, so that the others can reach their keep-alive.
    wake_order pick_parked() noexcept
    {
        if (parked_.empty())
            return {};
        worker& chosen = parked_.front();
        unpark(chosen);
        start_searching(chosen);
        return {&chosen};
    }

    void start_searching(worker& idle) noexcept
    {
        searching_ += std::exchange(idle.searching, true) ? 0 : 1;
        update();
    }

    void stop_searching(worker& idle) noexcept
    {
        searching_ -= std::exchange(idle.searching, false) ? 1 : 0;
        update();
    }

    void park(worker& idle, bool as_watcher) noexcept
    {
        idle.parked = true;
        idle.wakeup.reset();
        parked_.push_front(idle);
        if (as_watcher)
            watcher_ = &idle;
        update();
    }

    void unpark(worker& idle) noexcept
    {
        idle.parked = false;
        parked_.erase(parked_.iterator_to(idle));
        if (watcher_ == &idle)
            watcher_ = nullptr;
        update();
    }

    void end_watch() noexcept
    {
        watcher_ = nullptr;
        update();
    }

    void sit(worker& self) noexcept
    {
        self.is_seated = true;
        ++seated_;
        update();
    }

    void stand(worker& self) noexcept
    {
        seated_ -= std::exchange(self.is_seated, false) ? 1 : 0;
        update();
    }

    /// Markers count as kicks.
    void kick_sent() noexcept
    {
        ++kicks_pending_;
        update();
    }

    void kick_arrived() noexcept
    {
        --kicks_pending_;
        update();
    }

private:
    bool seems_seated(std::size_t workers) const noexcept
    {
        return hints_.seated.load(std::memory_order_relaxed) == workers;
    }

    void update() noexcept
    {
        wake_needed_ = !covered() && (!parked_.empty() || (seated_ > 0 && kicks_pending_ == 0));
        if (seems_to_need_wake() != wake_needed_)
            hints_.wake.store(wake_needed_, std::memory_order_relaxed);
        if (const std::size_t few = std::min<std::size_t>(seated_, 2); !seems_seated(few))
            hints_.seated.store(few, std::memory_order_relaxed);
    }

    bool wake_needed_ = false;
    long kicks_pending_ = 0;
    std::size_t searching_ = 0;
    std::size_t seated_ = 0;
    const worker* watcher_ = nullptr;
    worker_stack parked_;

    struct alignas(cache_line)
    {
        std::atomic<bool> wake{false};
        std::atomic<std::size_t> seated{0}; // counts up to two
    } hints_;
};

} // namespace spillway::detail
