// SPDX-License-Identifier: BSL-1.0

// A worker's transitions, from its start to its leaving.

#include "scheduler/scheduler.hpp"

#include <algorithm>

namespace spillway::detail {

void scheduler::prestart(effects& then) noexcept
{
    const transition step(*this, then);
    start_threads(limits_.core_threads, then);
}

void scheduler::add_worker(worker_state& started, time_point time, effects& then) noexcept
{
    const transition step(*this, then);
    roster_.add(started, time);
    starts_.succeeded();
    ++counters_.events.threads_started;
    counters_.note_threads(std::min(roster_.members().size(), roster_.workers()), worker_limit());
}

bool scheduler::attach(worker_state& self, time_point time, effects& then) noexcept
{
    const transition step(*this, then);
    if (!life_.is_running())
        return false;
    self.is_attached = true;
    roster_.add(self, time);
    counters_.note_threads(roster_.workers(), worker_limit());
    return true;
}

bool scheduler::note_failed_start(time_point time, bool was_for_task, effects& then) noexcept
{
    const transition step(*this, then);
    roster_.cancel_reservation();
    reserved_tasks_ -= was_for_task ? 1 : 0;
    ++counters_.events.thread_start_failures;
    const bool is_first = starts_.failed(time);
    watch_by(starts_.retry_time(), then);
    return is_first;
}

void scheduler::remove_worker(worker_state& left, effects& then) noexcept
{
    const transition step(*this, then);
    counters_.add_io_handlers(left.shown.io_completed, left.shown.io_failed);
    roster_.remove(left);
}

scheduler::instruction scheduler::next_step(worker_state& self, time_point time,
                                            effects& then) noexcept
{
    using enum instruction::step;
    const transition step(*this, then);
    roster_.note_answer(self);
    roster_.move(self, activity::busy);
    roster::note_progress(self, time);
    halt_if_io_stopped(then);
    self.summoned.store(false, std::memory_order_relaxed);

    if (has_errand()) {
        errand& first = errands_.front();
        errands_.pop_front();
        return {.next = run_errand, .task = &first};
    }
    if (!life_.is_running() || should_retire(self, time)) {
        counters_.events.threads_retired += life_.is_running() ? 1 : 0;
        roster_.move(self, activity::leaving);
        watch_soon(then);
        return {leave};
    }
    if (std::exchange(self.must_tidy, false))
        return {tidy};
    // Asio chooses who gets a pump, so the others stay out until each that is awaited has had one.
    if (roster_.awaits_poller())
        return {nap};

    const time_point retirement = roster_.retirement_time(self, limits_);
    if (!is_wanted_as_poller(roster_.count(activity::polling))) {
        roster_.move(self, activity::parked);
        return {park, retirement};
    }
    roster_.move(self, activity::polling);
    watch_by(retirement, then);
    return {poll};
}

bool scheduler::is_wanted_as_poller(std::size_t other_pollers) const noexcept
{
    return other_pollers < wanted_pollers() || stalls_.has_stalled() ||
           (may_give_tasks() && has_task_to_start());
}

bool scheduler::should_retire(worker_state& self, time_point time) noexcept
{
    if (!self.is_attached && roster_.own_threads() > limits_.max_threads)
        return true;
    // This check and a producer's are both under the lock, so a task that comes now either is seen
    // here or finds the thread gone and starts another.
    if (time < roster_.retirement_time(self, limits_) ||
        (has_task_to_start() && roster_.has_task_slot(task_limit())))
        return false;
    if (!stalls_.has_stalled() && (roster_.workers() > 1 || !has_pending_io()))
        return true;
    constexpr duration stay_for_io = std::chrono::milliseconds(100);
    self.idle_since = time + std::max(stay_for_io - limits_.keep_alive, duration());
    return false;
}

bool scheduler::end_park(worker_state& self) noexcept
{
    const std::lock_guard lock(lock_);
    if (self.doing != activity::parked)
        return false;
    roster_.move(self, activity::busy);
    return true;
}

bool scheduler::begin_pump(worker_state& self) noexcept
{
    const std::lock_guard lock(lock_);
    is_pump_pending_ = false;
    const bool may_work = life_.starts_tasks() && roster_.has_task_slot(task_limit());
    roster_.note_answer(self);
    roster_.move(self, may_work ? activity::searching : activity::busy);
    publish_wake();
    return may_work;
}

void scheduler::begin_search(worker_state& self) noexcept
{
    const std::lock_guard lock(lock_);
    roster_.move(self, activity::searching);
    publish_wake();
}

// One wake-up is in flight at a time, so whoever finds a task passes it on for the rest.
void scheduler::end_search(worker_state& self, effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    roster_.move(self, activity::working);
    wake_workers(then);
    keep_alive_for(then);
    publish_wake();
}

void scheduler::end_pump(worker_state& self, time_point time, bool has_worked,
                         effects& then) noexcept
{
    const transition step(*this, then);
    --pumps_;
    if (has_worked)
        self.idle_since = time;
    const std::size_t others = roster_.count(activity::polling);
    roster_.move(self, activity::polling);

    // While the pollers are thinned, the watchdog chooses them.
    const time_point retirement = roster_.retirement_time(self, limits_);
    if (time >= retirement || roster_.awaits_poller() ||
        (!tuner_.is_thinned() && !is_wanted_as_poller(others)))
        self.summoned.store(true, std::memory_order_relaxed);
    else
        watch_by(retirement, then);
}

void scheduler::summon_all(effects& then) noexcept
{
    for (worker_state& member : roster_.members()) {
        const bool was_parked = member.doing == activity::parked;
        roster_.summon(member);
        if (was_parked) {
            roster_.move(member, activity::polling);
            then.woken.push_back(member);
        }
    }
    watch_soon(then); // in case one that is awaited is stuck
}

void scheduler::ask_workers_to_tidy(effects& then) noexcept
{
    const transition step(*this, then);
    for (worker_state& member : roster_.members())
        member.must_tidy = true;
    summon_all(then);
}

void scheduler::for_each_worker(const std::function<void(worker_state&)>& visit)
{
    const std::lock_guard lock(lock_);
    for (worker_state& member : roster_.members()) {
        if (member.doing != activity::leaving)
            visit(member);
    }
}

} // namespace spillway::detail
