// SPDX-License-Identifier: BSL-1.0

// What keeps a pool from ending, apart from its tasks: tracked executors, errands, calls and pins.

#include "scheduler/scheduler.hpp"

namespace spillway::detail {

bool scheduler::try_add_work() noexcept
{
    std::size_t count = tracked_.load(std::memory_order_relaxed);
    while (count > 0 && hints_.workers.load(std::memory_order_relaxed) > 0) {
        if (tracked_.compare_exchange_weak(count, count + 1, std::memory_order_relaxed))
            return true;
    }
    return false;
}

bool scheduler::try_subtract_work(std::size_t units) noexcept
{
    std::size_t count = tracked_.load(std::memory_order_relaxed);
    while (count > units) {
        if (tracked_.compare_exchange_weak(count, count - units, std::memory_order_release,
                                           std::memory_order_relaxed))
            return true;
    }
    return false;
}

// It does not settle, as the user's code must not run inside an executor's copy.
void scheduler::add_work(effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    tracked_.fetch_add(1, std::memory_order_relaxed);
    hold_work(then);
    if (roster_.workers() == 0 && limits_.max_threads > 0)
        watch_soon(then); // this may be the start of an I/O operation
    keep_alive_for(then);
}

void scheduler::subtract_work(std::size_t units, effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    tracked_.fetch_sub(units, std::memory_order_acq_rel);
    if (life_.is_running() && (joiners_ > 0 || !life_.is_run_by(runner::workers)))
        settle(then, true);
}

void scheduler::expect_errand() noexcept
{
    const std::lock_guard lock(lock_);
    ++open_errands_;
}

// Every worker may be stuck, so one is added, unless it would run beside a pool's only worker.
void scheduler::post_errand(errand& task, effects& then) noexcept
{
    const transition step(*this, then);
    errands_.push_back(task);
    summon_all(then);
    if (worker_limit() > 1 && has_errand()) {
        roster_.reserve(true);
        ++then.threads_to_start;
    }
}

errand* scheduler::take_errand() noexcept
{
    const std::lock_guard lock(lock_);
    if (!has_errand())
        return nullptr;
    errand& first = errands_.front();
    errands_.pop_front();
    return &first;
}

void scheduler::end_errand(effects& then) noexcept
{
    const transition step(*this, then);
    --open_errands_;
}

void scheduler::begin_call() noexcept
{
    const std::lock_guard lock(lock_);
    ++calls_;
}

bool scheduler::begin_call_unless_destroyed() noexcept
{
    const std::lock_guard lock(lock_);
    calls_ += life_.is_being_destroyed() ? 0 : 1;
    return !life_.is_being_destroyed();
}

void scheduler::end_call(effects& then) noexcept
{
    const transition step(*this, then);
    --calls_;
}

void scheduler::take_pump(effects& then) noexcept
{
    const transition step(*this, then);
    is_pump_pending_ = false;
    --pumps_;
    if (life_.is_running()) // this thread could take every pump that is meant for them
        roster_.stop_awaiting();
}

void scheduler::count_io_handler(outcome ending) noexcept
{
    const std::lock_guard lock(lock_);
    counters_.add_io_handlers(ending == outcome::completed ? 1 : 0,
                              ending == outcome::failed ? 1 : 0);
}

void scheduler::count_last_step(outcome ending) noexcept
{
    const std::lock_guard lock(lock_);
    counters_.turn_away(ending);
}

bool scheduler::pin_unless_stopped() noexcept
{
    const std::lock_guard lock(lock_);
    if (life_.has_stopped())
        return false;
    pins_.fetch_add(1, std::memory_order_relaxed);
    return true;
}

} // namespace spillway::detail
