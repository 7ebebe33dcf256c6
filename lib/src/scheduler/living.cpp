// SPDX-License-Identifier: BSL-1.0

// How a pool is released, joined, stopped and reopened.

#include "scheduler/scheduler.hpp"

namespace spillway::detail {

scheduler::release_result scheduler::release(runner by, bool takes_over, effects& then) noexcept
{
    const transition step(*this, then);
    // A `restart()` through an `io_context&` tells us nothing, until now.
    if (life_.has_stopped() && !life_.is_being_destroyed() && !io_.stopped())
        return has_terminated() ? release_result::needs_reopening : release_result::is_stopping;

    const bool is_new = life_.release(by) || (takes_over && leave_to_workers());
    halt_if_io_stopped(then);
    if (!life_.is_running())
        return release_result::does_not_run;
    if (is_new) {
        const time_point time = now();
        stalls_.resume(time);
        if (by == runner::caller)
            watch_by(time + stall_detector::late, then);
        else
            watch_soon(then);
        adopt_limits(then);
    }
    return release_result::runs;
}

bool scheduler::leave_to_workers() noexcept
{
    return life_.change_runner(runner::caller, runner::workers) ||
           life_.change_runner(runner::caller_and_workers, runner::workers);
}

void scheduler::take_over(effects& then) noexcept
{
    const transition step(*this, then);
    halt_if_io_stopped(then);
    if (leave_to_workers())
        adopt_limits(then);
}

void scheduler::adopt_limits(effects& then) noexcept
{
    apply_limits();
    keeps_core_ = (keeps_core_ || prestarts_) && !limits_.core_threads_retire;
    start_threads(prestarts_ ? limits_.core_threads : 0, then);
}

bool scheduler::begin_restart(effects& then) noexcept
{
    const transition step(*this, then);
    halt_if_io_stopped(then);
    if (life_.is(life_cycle::phase::held))
        io_.restart();
    return life_.has_stopped();
}

bool scheduler::reopen(stop_sources& fresh, bool restarts_io, effects& then) noexcept
{
    const transition step(*this, then);
    if (!has_terminated() || !life_.reopen())
        return false;
    std::swap(sources_, fresh);
    this_life_ = {};
    keeps_core_ = false;
    if (restarts_io) // or else the user has, and may have stopped it again since
        io_.restart();
    return true;
}

void scheduler::hold(effects& then) noexcept
{
    const transition step(*this, then);
    hold_work(then);
    halt_if_io_stopped(then); // the handler that threw may have been the last
    if (life_.hold()) {
        apply_limits();
        summon_all(then);
    }
}

void scheduler::pause(effects& then) noexcept
{
    const transition step(*this, then);
    if (life_.pause())
        control_.suspend();
}

void scheduler::resume(bool for_good, effects& then) noexcept
{
    const transition step(*this, then);
    if (life_.resume(for_good) && control_.governs_pool())
        wake_control(then);
}

void scheduler::close(effects& then) noexcept
{
    const transition step(*this, then);
    shut(then);
}

void scheduler::shut(effects& then) noexcept
{
    life_.close();
    while (waiter* const producer = room_.next_refusable())
        refuse(*producer, errc::closed, then.closed_out, then);
    if (!sources_.closing.stop_requested())
        then.closing = sources_.closing;
}

void scheduler::stop(effects& then) noexcept
{
    const transition step(*this, then);
    io_.stop();
    halt(then);
}

void scheduler::begin_destruction(effects& then) noexcept
{
    const transition step(*this, then);
    life_.begin_destruction();
    io_.stop();
    halt(then);
}

void scheduler::halt_if_io_stopped(effects& then) noexcept
{
    if (life_.is_running() && io_.stopped())
        halt(then);
}

void scheduler::halt(effects& then) noexcept
{
    if (!life_.stop(has_run_out_ || (!holds_work_ && io_.outstanding() == 0)))
        return;
    hold_work(then);
    has_run_out_ = false;
    apply_limits();
    shut(then);
    remove_jobs(then);
    summon_all(then);
}

bool scheduler::has_stopped() const noexcept
{
    const std::lock_guard lock(lock_);
    // Not the phase, which lags behind `stop()` and `restart()` through an `io_context&`.
    return life_.is_being_destroyed() || io_.stopped();
}

bool scheduler::is_run_by_workers() const noexcept
{
    const std::lock_guard lock(lock_);
    return life_.is_running() && life_.is_run_by(runner::workers);
}

bool scheduler::is_run_by_caller() const noexcept
{
    const std::lock_guard lock(lock_);
    return life_.is_running() && !life_.is_run_by(runner::workers);
}

stop_sources scheduler::sources() const noexcept
{
    const std::lock_guard lock(lock_);
    return sources_;
}

void scheduler::hold_work(effects& then) noexcept
{
    if (std::exchange(holds_work_, true))
        return;
    io_.retain();
    // A caller of the `io_context` may have restarted it since it ran out.
    if (!life_.is_running() || !life_.is_run_by(runner::workers))
        return;
    // The thread that ended the last work may not have got as far as stopping it. No pump or probe
    // can have come since to hide that, as each is sent with the unit held.
    if (io_.outstanding() == 1) {
        io_.stop();
        has_run_out_ = true;
    }
    // It halts later, as that runs the user's code, and this may be inside an executor's copy.
    if (io_.stopped()) {
        life_.close();
        watch_soon(then);
    }
}

void scheduler::end_if_out_of_work(effects& then) noexcept
{
    const bool is_joined = joiners_ > 0 || !life_.is_run_by(runner::workers);
    if (!is_joined || !holds_work_ || !life_.is_running() || !errands_.empty() ||
        tracked_.load(std::memory_order_acquire) > 0 || !is_idle() || then.runs_user_code())
        return;
    if (!is_pump_pending_ && !stalls_.is_probing()) { // or else its taker comes here again
        holds_work_ = false;
        io_.release();
        halt_if_io_stopped(then);
    }
    if (roster_.workers() > 0 || !life_.is_running() || !life_.is_run_by(runner::workers))
        return;
    if (holds_work_ && !is_pinned() && !has_pending_io()) { // no thread is needed just for that
        io_.stop();
        has_run_out_ = true;
        halt(then);
    } else {
        start_threads(holds_work_ ? 1 : 0, then); // for the pump or the probe
        watch_soon(then);
    }
}

void scheduler::begin_join(effects& then) noexcept
{
    const transition step(*this, then);
    ++joiners_;
    halt_if_io_stopped(then);
}

bool scheduler::is_about_to_end() const noexcept
{
    const std::lock_guard lock(lock_);
    const bool has_only_own_work = life_.has_stopped() || (life_.is_running() && !has_pending_io());
    return has_only_own_work && queue_.done() == entered() &&
           counters_.events.running_on_callers == 0 &&
           tracked_.load(std::memory_order_acquire) == 0 && roster_.pollers_in_handlers(false) == 0;
}

bool scheduler::end_join(effects& then) noexcept
{
    const transition step(*this, then);
    if (--joiners_ == 0 && life_.is_run_by(runner::workers))
        hold_work(then);
    halt_if_io_stopped(then);
    return life_.ran_out_of_work();
}

bool scheduler::is_idle() const noexcept
{
    return calls_ + reserved_tasks_ == 0 && queue_.done() == entered() &&
           queue_.read_totals().lingering == 0;
}

bool scheduler::has_terminated() const noexcept
{
    return life_.is(life_cycle::phase::stopped) && calls_ + open_errands_ + roster_.present() == 0;
}

bool scheduler::is_met(const observer& waiting) const noexcept
{
    const bool is_empty = calls_ + roster_.present() == 0;
    switch (waiting.wanted) {
    case condition::released: return !life_.is(life_cycle::phase::held);
    case condition::idle: return is_idle() || has_terminated();
    case condition::drained:
        return (is_idle() && permits_.held() <= waiting.count) || (life_.has_stopped() && is_empty);
    case condition::few_workers: return roster_.present() <= waiting.count;
    case condition::not_stopping: return !life_.has_stopped() || has_terminated();
    case condition::held: return has_terminated() || life_.is(life_cycle::phase::held);
    case condition::at_rest:
        return has_terminated() || (life_.is(life_cycle::phase::held) && is_empty);
    case condition::terminated: break;
    }
    return has_terminated();
}

void scheduler::observe(observer& waiting, effects& then) noexcept
{
    const transition step(*this, then);
    waiting.is_waiting = true;
    observers_.push_back(waiting);
}

bool scheduler::stop_observing(observer& waiting) noexcept
{
    const std::lock_guard lock(lock_);
    if (waiting.is_waiting)
        observers_.erase(observers_.iterator_to(waiting));
    return waiting.is_waiting;
}

} // namespace spillway::detail
