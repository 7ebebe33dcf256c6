// SPDX-License-Identifier: BSL-1.0

// Work that keeps `join()` waiting, and how the pool finds that none is left.

#include "core.hpp"

namespace spillway::detail {

// Asio copies a tracked executor several times for each operation. On a worker, a copy that ends
// pays for the next one, and the shared count only ever overstates.
void core::work_started() noexcept
{
    if (is_own_worker() && this_thread.self->spare_work > 0)
        --this_thread.self->spare_work;
    else
        add_work();
}

// Not inlined, so that the usual path above saves no registers.
BOOST_NOINLINE void core::add_work() noexcept
{
    std::size_t count = tracked_.load(std::memory_order_relaxed);
    while (count > 0 && worker_count() > 0) {
        if (tracked_.compare_exchange_weak(count, count + 1, std::memory_order_relaxed))
            return;
    }
    const door_lock lock(door_);
    tracked_.fetch_add(1, std::memory_order_relaxed);
    keep_reactor_running();
    if (threads_ == 0)
        watch_soon(); // this may be the start of an I/O operation
}

void core::work_finished() noexcept
{
    if (is_own_worker() && !this_thread.self->is_guest)
        ++this_thread.self->spare_work;
    else
        subtract_work(1);
}

void work_started(pool& target) noexcept
{
    core::of(target).work_started();
}

void work_finished(pool& target) noexcept
{
    core::of(target).work_finished();
}

void core::flush_work(worker& self) noexcept
{
    if (self.spare_work > 0)
        subtract_work(std::exchange(self.spare_work, 0));
}

BOOST_NOINLINE void core::subtract_work(std::size_t units) noexcept
{
    std::size_t count = tracked_.load(std::memory_order_relaxed);
    while (count > units) {
        if (tracked_.compare_exchange_weak(count, count - units, std::memory_order_release,
                                           std::memory_order_relaxed))
            return;
    }
    door_lock lock(door_);
    tracked_.fetch_sub(units, std::memory_order_acq_rel);
    settle(lock);
}

void core::keep_reactor_running() noexcept
{
    if (holds_reactor_ || phase_ == phase::stopped)
        return;
    holds_reactor_ = true;
    reactor_.retain();
    // The thread that ended the last work may not have got as far as stopping it. No signal of ours
    // is pending to hide that, as each is sent with the unit held.
    if (!reactor_.has_other_work(1))
        reactor_.stop();
    if (reactor_.stopped()) { // a worker will halt the pool
        closed_ = true;
        watch_soon();
    }
}

// Called after everything that can leave the pool with nothing to do.
void core::settle(door_lock& lock) noexcept
{
    if (observers_.empty())
        return;
    const bool may_end = joiners_ > 0 && holds_reactor_ && phase_ == phase::running &&
                         tracked_.load(std::memory_order_acquire) == 0 && is_idle();
    if (may_end && pending_signals() > 0) {
        // The signal's taker comes here again. If there is none, no thread need be started for it.
        if (threads_ == 0 && !may_have_pending_io()) {
            ran_out_of_work_ = true;
            halt(lock);
        }
    } else if (may_end) {
        holds_reactor_ = false;
        shut_gate();
        const bool was_stopped = reactor_.stopped();
        reactor_.release();
        ran_out_of_work_ = !was_stopped && reactor_.stopped();
        halt_if_reactor_stopped(lock);
    }
    if (threads_ == 0)
        watch_soon();
    notify_observers();
}

} // namespace spillway::detail
