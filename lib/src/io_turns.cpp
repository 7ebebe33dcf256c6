// SPDX-License-Identifier: BSL-1.0

// How workers run the reactor: idle ones sit in it, and busy ones poll it when none does.

#include "context_internals.hpp"
#include "core.hpp"

#include <algorithm>

namespace spillway::detail {
namespace {

constexpr std::chrono::microseconds poll_interval(50);

// For how long one poll goes on taking handlers while tasks are queued.
constexpr std::chrono::microseconds poll_length(100);

} // namespace

// Asio chooses which seated worker gets a handler, so a trickle keeps them all alive. Workers that
// should be able to retire therefore park, until the watchdog finds that they are needed.
std::size_t core::seats() const noexcept
{
    const bool whole_core =
        !limits_.core_threads_retire || does_io_.load(std::memory_order_relaxed);
    const std::size_t all = std::max(
        {std::size_t{1}, (whole_core ? limits_.core_threads : 0) + attached_, recruited_seats_});
    return seating_.is_thinned() ? seating::fewer_than(all, processors_) : all;
}

bool core::has_seat_for(const worker& self) const noexcept
{
    // One that the watchdog has chosen keeps its seat, as the others may be stuck in theirs.
    return sleepers_.seated() < seats() || probe_is_late_ ||
           (seating_.is_thinned() && !self.gives_up_seat.load(std::memory_order_relaxed));
}

bool core::must_stand(const worker& self) const noexcept
{
    return is_called_away(self) || !self.is_seated ||
           self.must_tidy.load(std::memory_order_relaxed) ||
           self.gives_up_seat.load(std::memory_order_relaxed);
}

std::size_t core::workers_in_handlers() const noexcept
{
    if (!does_io_.load(std::memory_order_relaxed))
        return 0;
    // Handlers that come through `io_context&` show only by making the probe late.
    const bool stalled = stalled_.load(std::memory_order_relaxed);
    return static_cast<std::size_t>(std::ranges::count_if(crew_, [stalled](const worker& member) {
        return (stalled ? member.in_reactor : member.in_io_handler).load(std::memory_order_relaxed);
    }));
}

// Waits until `deadline`, or polls if there is none. Returns whether a handler of the user's ran.
BOOST_FORCEINLINE bool core::run_io_handler(worker& self,
                                            std::optional<time_point> deadline) noexcept
{
    task_frame& frame = *this_thread.top;
    frame.begin_task();
    bool ran = true;
    self.in_reactor.store(true, std::memory_order_relaxed);
    try {
        ran = deadline ? reactor_.run_one(*deadline) : reactor_.poll_one();
    } catch (...) {
        report_task_failure(frame);
    }
    self.in_reactor.store(false, std::memory_order_relaxed);
    if (!ran || self.got_signal())
        return false;

    frame.forget_escape();
    clear_propagated_variables();
    auto& count = frame.ending == outcome::failed ? self.io_failed : self.io_completed;
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    self.in_io_handler.store(false, std::memory_order_relaxed);
    if (!io_noted_.load(std::memory_order_relaxed))
        note_io();
    return true;
}

// Runs at least one handler if one is ready, and goes on until `end`; or, if that is `never`, for
// as long as the worker may keep its seat. This is the only caller of `poll_one`, so that the
// compiler inlines it: every frame above a system call costs a mispredicted return.
BOOST_NOINLINE bool core::run_ready_handlers(worker& self, time_point end) noexcept
{
    bool ran = false;
    while (run_io_handler(self, std::nullopt)) {
        ran = true;
        if (end == never ? must_stand(self) : now() >= end)
            break;
    }
    return ran;
}

// Called when no handler is ready. Where others are seated, one of them gets the next event.
bool core::await_io_handler(worker& self, time_point deadline) noexcept
{
    flush_work(self); // a worker that sleeps must not keep `join()` waiting
    bool ran = false;
    const auto poll_once = [&] {
        return (ran = run_ready_handlers(self, time_point())) || self.got_signal();
    };
    if (sleepers_.seems_seated_alone() && self.io_habit.wants_to_spin() &&
        self.io_habit.spin(poll_once))
        return ran;
    ran = run_io_handler(self, deadline);
    self.io_habit.waited(now() - self.idle_since);
    return ran;
}

// Runs handlers until the worker is wanted elsewhere or has been idle for too long.
void core::serve_io(worker& self, time_point deadline, duration keep_alive) noexcept
{
    if (is_called_away(self) || !run_io_handler(self, deadline))
        return;
    while (!must_stand(self)) {
        // While handlers are ready it keeps its spare tracked work, and reads no clock.
        run_ready_handlers(self, never);
        if (self.got_signal() || must_stand(self))
            break;
        self.idle_since = now();
        if (!await_io_handler(self, deadline == never ? never : later(self.idle_since, keep_alive)))
            return;
    }
    self.idle_since = now();
}

void core::sit(door_lock& lock, worker& self) noexcept
{
    sleepers_.sit(self);
    self.gives_up_seat.store(false, std::memory_order_relaxed);
    const time_point deadline = retirement_time(self);
    const duration keep_alive = options_.keep_alive;
    self.pace.resumed(queue_.head_ticket());
    lock.unlock();

    serve_io(self, deadline, keep_alive);
    const bool was_signalled = self.got_signal();
    flush_work(self);

    lock.lock();
    sleepers_.stand(self);
    if (self.signal == reactor_signal::kick && queue_.empty()) // woken for nothing
        self.pace.ran_dry(queue_.head_ticket(), {});
    take_signal(std::exchange(self.signal, {}));
    if (!was_signalled)
        halt_if_reactor_stopped(lock);
}

void core::poll(worker& self) noexcept
{
    self.timer.pause(run_times_);
    queue_.release(self.reader);
    const time_point start = now();
    const time_point time = run_ready_handlers(self, start + poll_length) ? now() : start;
    self.next_poll = time + std::max<duration>(poll_interval, time - start); // half for the tasks

    if (self.got_signal() || reactor_.stopped()) {
        door_lock lock(door_);
        take_signal(std::exchange(self.signal, {}));
        halt_if_reactor_stopped(lock);
        wake(lock, successor()); // the kick was meant for another worker
    }
}

void core::poll_unless_tasks_are_due(worker& self) noexcept
{
    door_lock lock(door_);
    // With no I/O nothing can overtake them, and a probe must not wait for an endless chain.
    const bool are_due =
        order_.is_due(queue_.head_ticket()) && !queue_.empty() && may_have_pending_io();
    lock.unlock();
    if (!are_due)
        poll(self);
}

void core::mark_next_task()
{
    if (is_being_destroyed_)
        return;
    const std::uint64_t ticket = queue_.tickets();
    if (!may_have_pending_io()) {
        order_.make_due(ticket);
        return;
    }
    keep_reactor_running();
    reactor_.post_marker(ticket);
    order_.marker_sent(ticket);
    sleepers_.kick_sent();
}

// The task is let go at once, as a `poll()` inside a handler may keep the kick for long.
void core::on_marker(std::uint64_t ticket) noexcept
{
    door_lock lock(door_);
    order_.marker_arrived(ticket);
    lock.unlock();
    on_signal(reactor_signal::kick);
}

void core::on_signal(reactor_signal arrived) noexcept
{
    worker* const self = this_thread.self;
    const bool in_reactor = is_own_worker() && self->in_reactor.load(std::memory_order_relaxed);
    // A worker leaves the reactor at its first signal, so a second comes from inside a handler.
    if (in_reactor && !self->in_io_handler.load(std::memory_order_relaxed) && !self->got_signal()) {
        self->signal = arrived;
        return;
    }
    // Somebody is running the `io_context` by hand.
    door_lock lock(door_);
    if (in_reactor) { // its seat would only draw kicks that it cannot act on
        self->in_io_handler.store(true, std::memory_order_relaxed);
        sleepers_.stand(*self);
        take_signal(std::exchange(self->signal, {}));
    }
    take_signal(arrived);
    wake(lock, successor());
    settle(lock);
    lock.unlock();
    if (starts_held_ && !task_frame::on_stack(*this))
        run_through_base();
}

// `run()` through an `io_context&` calls nothing of ours, so a probe lies in wait for it.
void core::await_run_through_base() noexcept
{
    if (starts_held_ && !std::exchange(probe_is_pending_, true))
        reactor_.post_probe();
}

// Does what `pool::run()` does, from inside a handler, which must not count as work meanwhile.
void core::run_through_base() noexcept
{
    guard([this] { release_hold(); });
    reactor_.release();
    guard([this] { join(never); });
    reactor_.retain();
}

void core::take_signal(reactor_signal arrived) noexcept
{
    if (arrived == reactor_signal::kick)
        sleepers_.kick_arrived();
    else if (arrived == reactor_signal::probe)
        probe_arrived();
}

// Called for the first handler after each round of the watchdog.
void core::note_io() noexcept
{
    door_lock lock(door_);
    mark_io(now());
    top_up(lock);
    wake(lock, successor());
}

void core::mark_io(time_point time) noexcept
{
    does_io_.store(true, std::memory_order_relaxed);
    io_noted_.store(true, std::memory_order_relaxed);
    shut_gate();
    last_io_ = time;
    schedule_watch(time);
}

// A signal left over from before a stop or a retirement holds up `join()` until it is taken.
bool core::reactor_needs_thread() const noexcept
{
    return (joiners_ > 0 && pending_signals() > 0) || has_pending_io();
}

// A running handler counts. While a signal is on its way in or out, the answer may be a false no.
bool core::has_pending_io() const noexcept
{
    return reactor_.has_other_work((holds_reactor_ ? 1 : 0) + pending_signals());
}

// For when no other thread is in the reactor. A visitor may be on its way there with a kick.
bool core::may_have_pending_io() const noexcept
{
    return visitors_.load(std::memory_order_acquire) > 0 || has_pending_io();
}

} // namespace spillway::detail
