// SPDX-License-Identifier: BSL-1.0

// The pool's phases, and the calls that wait for them.

#include "core.hpp"
#include "platform/system.hpp"
#include "task_access.hpp"

#include <spillway/cpu_count.hpp>

#include <boost/asio/error.hpp>

#include <algorithm>
#include <cstdio>

namespace spillway::detail {

constexpr std::chrono::milliseconds leaving_time(100);

core::core(pool& owner, boost::asio::io_context& io, options resolved, bool is_held)
    : stamps_every_task_(resolved.max_queue_time != duration::max()),
      does_io_(is_held),
      has_task_hooks_(resolved.before_task || resolved.after_task),
      owner_(&owner),
      reactor_(io, *this),
      options_(std::move(resolved)),
      starts_held_(is_held),
      most_spinners_(most_spinners()),
      creator_niceness_(platform::niceness_of_this_thread()),
      timekeeper_(shared_timekeeper())
{
    watchdog_.emplace(
        timekeeper_, [](void* self) noexcept { static_cast<core*>(self)->watch(); }, this);
    apply_limits();
    reactor_.retain();
    await_run_through_base();
}

std::size_t core::most_spinners()
{
    static const std::size_t half_the_cpus = std::max<std::size_t>(available_cpus() / 2, 1);
    return half_the_cpus;
}

void intrusive_ptr_add_ref(core* state) noexcept
{
    state->references_.fetch_add(1, std::memory_order_relaxed);
}

void intrusive_ptr_release(core* state) noexcept
{
    if (state->references_.fetch_sub(1, std::memory_order_acq_rel) == 1)
        delete state;
}

bool core::is_idle() const noexcept
{
    if (callers_ > 0 || queue_.done() != queue_.tickets() + bypassed_)
        return false;
    return queue_.read_totals().lingering == 0;
}

bool core::is_idle_or_stopped() const noexcept
{
    return is_idle() || has_terminated();
}

template <std::size_t Permits>
bool core::is_drained_or_stopped() const noexcept
{
    return (is_idle() && permits_held_ <= Permits) || has_terminated();
}

bool core::is_released() const noexcept
{
    return phase_ != phase::held;
}

bool core::has_terminated() const noexcept
{
    return terminated_ && callers_ == 0;
}

bool core::is_not_stopping() const noexcept
{
    return phase_ != phase::stopped || has_terminated();
}

bool core::has_stopped() const noexcept
{
    const door_lock lock(door_);
    // The door hides the instant of `has_other_work`. A destroyed pool has a phase, but no reactor.
    return phase_ == phase::stopped || reactor_.stopped();
}

// For a thread that the destructor does not otherwise wait for, such as the timekeeper's.
bool core::visit_unless_stopped(const std::function<void(pool&)>& visit)
{
    {
        const door_lock lock(door_);
        if (phase_ == phase::stopped)
            return false;
        visitors_.fetch_add(1, std::memory_order_relaxed);
    }
    const auto leave = [](core* self) { self->visitors_.fetch_sub(1, std::memory_order_release); };
    const std::unique_ptr<core, decltype(leave)> visitor(this, leave);
    visit(*owner());
    return true;
}

void core::require_outside(const char* call) const
{
    if (task_frame::on_stack(*this))
        throw std::logic_error(describe() + ": " + call +
                               " was called from one of its own tasks, and would wait for itself");
}

// Returns whether the condition held at some moment before the deadline.
bool core::await(door_lock& lock, condition wanted, time_point deadline) noexcept
{
    observer self{{}, wanted, {}};
    observers_.push_back(self);
    settle(lock);
    lock.unlock();
    {
        const wait_edge edge(*this);
        self.met.wait_until(deadline);
    }
    lock.lock();
    observers_.erase(observers_.iterator_to(self));
    return self.met.is_set();
}

void core::notify_observers() noexcept
{
    for (observer& waiting : observers_) {
        if (!waiting.met.is_set() && (this->*waiting.wanted)())
            waiting.met.set();
    }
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

bool core::join(time_point deadline)
{
    release_hold();
    door_lock lock(door_);
    ++joiners_;
    if (limits_.max_threads == 0 && threads_ == 0 && deadline == never && !this_thread.self) {
        // Nobody else would run the work. The observer makes `settle` look for its end.
        observer self{{}, &core::has_terminated, {}};
        observers_.push_back(self);
        lock.unlock();
        attach();
        lock.lock();
        observers_.erase(observers_.iterator_to(self));
    }
    halt_if_reactor_stopped(lock);
    bool joined = await(lock, &core::has_terminated, deadline);
    // The limit is on the work. Neither a signal of ours nor the workers' leaving counts against
    // it.
    const bool may_be_ending =
        phase_ == phase::stopped || probe_is_pending_ || sleepers_.kick_pending();
    if (!joined && may_be_ending && is_idle() && tracked_.load(std::memory_order_acquire) == 0 &&
        workers_in_handlers() == 0)
        joined = await(lock, &core::has_terminated, now() + leaving_time);
    if (!joined && ran_out_of_work_)
        joined = await(lock, &core::has_terminated, never);
    if (--joiners_ == 0)
        keep_reactor_running();
    lock.unlock();
    if (joined)
        join_departed();
    return joined;
}

bool core::wait_idle(time_point deadline)
{
    door_lock lock(door_);
    return await(lock, &core::is_idle_or_stopped, deadline);
}

bool core::wait_drained(time_point deadline, bool caller_has_permit)
{
    door_lock lock(door_);
    return await(
        lock, caller_has_permit ? &core::is_drained_or_stopped<1> : &core::is_drained_or_stopped<0>,
        deadline);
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
    call_out(lock, [this] { call_hook(options_.on_termination); });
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
    ask_tasks_to_stop();

    for (unsigned round = 0;;) {
        task_queue::reader reader;
        door_lock lock(door_);
        report.aborted = aborted_at_stop_;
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

void core::finish_for_destructor() noexcept
{
    if (task_frame::on_stack(*this)) {
        std::fprintf(stderr, "spillway: %s was destroyed by one of its own tasks\n",
                     describe().c_str());
        std::terminate();
    }
    {
        door_lock lock(door_);
        if (phase_ == phase::running && options_.shutdown_grace > duration())
            await(lock, &core::is_idle_or_stopped, later(now(), options_.shutdown_grace));
        halt(lock);
    }
    ask_tasks_to_stop();
    {
        door_lock lock(door_);
        await(lock, &core::has_terminated, never);
    }
    join_departed();
    watchdog_->cancel();
    await_ring(*timekeeper_); // it may have claimed a task whose time is up, and be reporting that
    for (unsigned round = 0; visitors_.load(std::memory_order_acquire) > 0;)
        back_off(round++);
}

// Destroying a coroutine's handler posts again, so this goes on until the queue stays empty.
void core::destroy_queued_tasks() noexcept
{
    task_queue::reader reader;
    while (const task_queue::entry next = queue_.pop(reader)) {
        next.type->discard(next.found->storage(), boost::asio::error::operation_aborted);
        reader.ended(outcome::abandoned);
    }
    queue_.release(reader);
}

void core::detach_from_pool(std::size_t abandoned) noexcept
{
    if (abandoned > 0)
        report_abandoned(abandoned);
    owner_.store(nullptr, std::memory_order_release);
    watchdog_.reset();
    timekeeper_.reset();
}

} // namespace spillway::detail
