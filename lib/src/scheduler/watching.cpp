// SPDX-License-Identifier: BSL-1.0

// Work can enter the `io_context` without any call to the pool, so a watchdog looks at it: often
// while it does I/O, and otherwise not until the sentinel finds that it has some.

#include "scheduler/scheduler.hpp"

#include <algorithm>

namespace spillway::detail {
namespace {

constexpr duration soon = std::chrono::milliseconds(1);
constexpr duration busy_interval = std::chrono::milliseconds(5);
// For a pool that can be given no help. Each round may delay the requests that it is serving.
constexpr duration helpless_interval = std::chrono::milliseconds(50);

} // namespace

void scheduler::watch_by(time_point time, effects& then) noexcept
{
    const bool has_ended = life_.is(life_cycle::phase::stopped) || life_.is_being_destroyed();
    if (time < next_watch_ && (!has_ended || has_errand()))
        then.watch_time = next_watch_ = time;
}

void scheduler::watch_soon(effects& then) noexcept
{
    if (life_.is_running())
        watch_by(now() + soon, then);
}

scheduler::watch_result scheduler::watch(time_point time, std::uint64_t preemptions,
                                         effects& then) noexcept
{
    const transition step(*this, then);
    next_watch_ = never;
    has_planned_trim_ = false;
    halt_if_io_stopped(then);
    starts_.time_is(time);
    watch_by(starts_.retry_time(), then);
    admit_waiters(then);
    while (waiter* const overdue = room_.next_overdue(time))
        refuse(*overdue, errc::full, then.timed_out, then);
    watch_by(room_.next_deadline(), then);
    if (!life_.is_running() || is_manual())
        return {};

    hints_.has_noted_io.store(false, std::memory_order_relaxed);
    if (life_.change_runner(runner::caller, runner::caller_and_workers))
        adopt_limits(then);
    review_pollers(time, preemptions, then);
    const bool may_need_thread = review_reactor(time, then);
    return {plan_next_round(time, then), may_need_thread};
}

void scheduler::review_pollers(time_point time, std::uint64_t preemptions, effects& then) noexcept
{
    const bool was_thinned = tuner_.is_thinned();
    if (does_io()) {
        std::uint64_t handlers = counters_.events.io_handlers;
        for (const worker_state& member : roster_.members())
            handlers += member.io_ended();
        tuner_.review(
            {time, handlers, roster_.workers() > 1 ? preemptions : 0, stalls_.has_stalled()},
            poller_tuner::fewer_than(roster_.workers(), processors_));
    }
    stalls_.forget_stall(time, limits_.keep_alive);
    roster_.dismiss_pollers(wanted_pollers(), tuner_.is_thinned());
    if (roster_.review(time))
        stalls_.note_stuck_handler(time);
    while (was_thinned && roster_.count(activity::parked) > 0 &&
           roster_.count(activity::polling) < wanted_pollers())
        unpark(then);

    // The last worker stays for pending I/O, and the sentinel sees when that ends.
    if (roster_.workers() == 1 && has_pending_io())
        return;
    // A timed wait in Asio would wake every second. Whoever gets this pump retires, if it is due.
    for (const worker_state& member : roster_.members()) {
        if (member.doing != activity::polling)
            continue;
        const time_point retirement = roster_.retirement_time(member, limits_);
        if (retirement <= time && !member.is_in_io_handler())
            post_pump(then);
        watch_by(retirement <= time ? time + helpless_interval : retirement, then);
    }
}

// Returns whether the reactor has stalled, and only a new thread could help.
bool scheduler::review_reactor(time_point time, effects& then) noexcept
{
    const bool has_io = has_pending_io();
    const bool was_answered = std::exchange(has_probe_returned_, false);
    if (roster_.workers() == 0) {
        if (has_io)
            start_threads(1, then);
        return false;
    }
    const std::size_t pollers = roster_.count(activity::polling);
    // Its I/O only waits. Another probe would keep the watchdog awake, and so on for ever.
    if (has_io && was_answered && pollers > 0 && !stalls_.is_active(time))
        return false;
    switch (stalls_.review(time, has_io, pollers)) {
    case stall_detector::advice::none: return false;
    case stall_detector::advice::send_probe:
        hold_work(then);
        then.posts_probe = true;
        return false;
    case stall_detector::advice::find_worker: break;
    }
    expect_io();
    roster_.stop_awaiting();
    if (roster_.count(activity::parked) == 0)
        return roster_.own_threads() < limits_.max_threads;
    unpark(then);
    return false;
}

scheduler::dormancy scheduler::plan_next_round(time_point time, effects& then) noexcept
{
    const bool can_help =
        roster_.count(activity::parked) > 0 || roster_.own_threads() < limits_.max_threads;
    if (roster_.workers() == 0)
        return can_help ? dormancy::start_first_thread : dormancy::measure_lag;
    if (!stalls_.is_active(time) && !stalls_.is_probing() && !tuner_.is_thinned() &&
        !roster_.awaits_poller()) {
        const bool is_elastic =
            limits_.core_threads_retire || limits_.core_threads < limits_.max_threads;
        return can_help || is_elastic ? dormancy::find_worker : dormancy::measure_lag;
    }

    duration interval = busy_interval;
    if (tuner_.is_thinned())
        interval = soon;
    else if (!can_help && (stalls_.has_stalled() || (tuner_.is_busy() && worker_limit() == 1)))
        interval = helpless_interval;
    watch_by(time + interval, then);
    return dormancy::awake;
}

void scheduler::add_io_thread(effects& then) noexcept
{
    const transition step(*this, then);
    if (life_.is_running() && stalls_.has_stalled() && starts_.allows_retry() &&
        roster_.own_threads() < limits_.max_threads) {
        roster_.reserve(true);
        ++then.threads_to_start;
    }
}

// A server that is given I/O and never a task still gets its core threads.
void scheduler::expect_io() noexcept
{
    if (!does_io())
        hints_.does_io.store(true, std::memory_order_relaxed);
    keeps_core_ = !limits_.core_threads_retire;
}

// Called for the first handler after each round.
void scheduler::note_io(time_point time, effects& then) noexcept
{
    const transition step(*this, then);
    expect_io();
    hints_.has_noted_io.store(true, std::memory_order_relaxed);
    stalls_.note_io(time);
    if (life_.is_running() && next_watch_ > time + helpless_interval)
        watch_by(time + busy_interval, then);
}

void scheduler::note_probe(time_point time, effects& then) noexcept
{
    const transition step(*this, then);
    has_probe_returned_ = true;
    const auto served =
        std::ranges::count_if(roster_.members(), &worker_state::has_served_since_review);
    stalls_.probe_arrived(time, static_cast<std::size_t>(served),
                          roster_.workers() - roster_.count(activity::parked));
}

} // namespace spillway::detail
