// SPDX-License-Identifier: BSL-1.0

// How a pool is released, closed, stopped and restarted.

#include "core.hpp"
#include "task_access.hpp"

#include <boost/asio/error.hpp>

#include <iterator>

namespace spillway::detail {

bool core::has_stopped() const noexcept
{
    const door_lock lock(door_);
    // Not the phase, which lags behind `stop()` and `restart()` through an `io_context&`.
    return is_being_destroyed_ || reactor_.stopped();
}

void core::release_hold()
{
    door_lock lock(door_);
    // `restart()` through an `io_context&` tells us nothing, until now.
    if (has_terminated() && !reactor_.stopped())
        reopen();
    if (phase_ != phase::held)
        return;
    phase_ = phase::running;
    signal_mask_ = platform::signal_mask_of_this_thread();
    probe_sent_ = now();
    watch_soon();
    halt_if_reactor_stopped(lock);
    if (starts_held_ || options_.prestart)
        top_up(lock, limits_.core_threads);
    top_up(lock);
    notify_observers();
}

void core::close() noexcept
{
    door_lock lock(door_);
    close(lock);
    settle(lock);
}

void core::close(door_lock& lock) noexcept
{
    closed_ = true;
    shut_gate();
    ++callers_;
    const task_frame frame(this);
    refuse_waiters(lock);
    call_out(lock, [closing = closing_]() mutable { closing.request_stop(); });
    --callers_;
}

void core::stop() noexcept
{
    door_lock lock(door_);
    halt(lock);
}

void core::halt_if_reactor_stopped(door_lock& lock) noexcept
{
    if (phase_ == phase::running && reactor_.stopped())
        halt(lock);
}

void core::halt(door_lock& lock) noexcept
{
    if (phase_ == phase::stopped)
        return;
    phase_ = phase::stopped;
    closed_ = true;
    shut_gate();
    update_recall();
    reactor_.stop();

    ++callers_; // nobody may join, restart or destroy the pool until we are done
    {
        const task_frame frame(this);
        close(lock);
        abort_jobs(lock);
        wake_parked(lock);
    }
    --callers_;
    terminate_if_last(lock);
    notify_observers();
}

void core::terminate_if_last(door_lock& lock) noexcept
{
    if (phase_ != phase::stopped || !crew_.empty() || std::exchange(terminated_, true))
        return;
    await_run_through_base();
    call_out(lock, [this] { call_in_context({}, [this] { call_hook(options_.on_termination); }); });
}

void core::ask_tasks_to_stop() noexcept
{
    door_lock lock(door_);
    interrupting_ = options_.interrupt_on_cancel;
    if (interrupting_) {
        for (worker& member : crew_)
            member.thread.interrupt();
    }
    call_out(lock, [cancelling = cancelling_]() mutable { cancelling.request_stop(); });
    notify_observers();
}

void core::cancel(drain_report& report)
{
    stop();
    const pool_stats stopped = stats();
    report.still_running = stopped.active + stopped.running_on_callers;
    report.not_run = take_set_aside();
    ask_tasks_to_stop();
    hand_back_own_calls(report);
}

// `cancel`, but the pool goes on running the handlers that came through its executor.
void core::cancel_own_calls() noexcept
{
    {
        door_lock lock(door_);
        abort_jobs(lock);
    }
    drain_report removed;
    hand_back_own_calls(removed);
    try {
        const door_lock lock(door_);
        set_aside_.insert(set_aside_.end(), std::move_iterator(removed.not_run.begin()),
                          std::move_iterator(removed.not_run.end()));
    } catch (const std::bad_alloc&) {
        report_abandoned(removed.not_run.size());
    }
    admit_waiters();
    ask_tasks_to_stop(); // last, or a worker would be free to start one of them
}

std::vector<task> core::take_set_aside() noexcept
{
    const door_lock lock(door_);
    return std::exchange(set_aside_, {});
}

void core::hand_back_own_calls(drain_report& report) noexcept
{
    for (unsigned round = 0;;) {
        task_queue::reader reader;
        door_lock lock(door_);
        report.aborted = aborted_jobs_;
        const task_queue::entry oldest = queue_.remove_oldest_own(reader, queue_.tickets());
        if (!oldest) {
            report.handlers_left = queue_.length();
            return;
        }
        ended_[outcome::abandoned] += oldest.type ? 1 : 0;
        released_waiters released;
        if (oldest.type && oldest.type->kind == task_kind::job) // another thread is still halting
            note_removed(*stored_job(oldest.found->storage()), released);
        lock.unlock();
        if (oldest.type)
            hand_back(oldest, reader, report.not_run);
        else
            back_off(round++);
    }
}

void core::hand_back(const task_queue::entry& removed, task_queue::reader& pin,
                     std::vector<task>& tasks) noexcept
{
    const task_type& type = *removed.type;
    bool handed_back = false;
    try {
        if (type.kind == task_kind::posted) {
            task& room = tasks.emplace_back(task_access::with_room(type.size));
            type.relocate(removed.found->storage(), task_access::storage(room));
            task_access::type(room) = &type;
            handed_back = true;
        }
    } catch (...) {
        report_abandoned(1);
    }
    if (!handed_back)
        type.discard(removed.found->storage(), boost::asio::error::operation_aborted);
    queue_.release(pin);
}

void core::restart()
{
    door_lock lock(door_);
    halt_if_reactor_stopped(lock);
    if (phase_ == phase::held)
        reactor_.restart();
    if (phase_ != phase::stopped)
        return;
    lock.unlock();
    require_outside("restart()");
    lock.lock();
    while (!is_not_stopping())
        await(lock, &core::is_not_stopping, never);
    if (!has_terminated()) // another thread got there first
        return;
    reopen();
    reactor_.restart();
    lock.unlock();
    if (!starts_held_)
        release_hold();
}

void core::reopen()
{
    std::stop_source cancelling, closing;
    cancelling_.swap(cancelling);
    closing_.swap(closing);
    phase_ = phase::held;
    closed_ = terminated_ = interrupting_ = ran_out_of_work_ = false;
    aborted_jobs_ = posts_while_stopped_ = 0;
    watch_interval_ = {};
    update_recall();
    if (!std::exchange(holds_reactor_, true))
        reactor_.retain();
}

std::stop_token core::cancel_token() const noexcept
{
    const door_lock lock(door_);
    return cancelling_.get_token();
}

std::stop_token core::close_token() const noexcept
{
    const door_lock lock(door_);
    return closing_.get_token();
}

} // namespace spillway::detail
