// SPDX-License-Identifier: BSL-1.0

// The one loop of a worker: it runs the `io_context`, or parks. Tasks reach it there, in pumps.

#include "run/worker_loop.hpp"

#include "base/platform/thread_activity.hpp"
#include "base/propagated_variables.hpp"
#include "run/running.hpp"

namespace spillway::detail {
namespace {

// Returns whether a handler ran.
template <bool Waits>
BOOST_FORCEINLINE bool run_handler(worker& self) noexcept
{
    core& state = *self.owner;
    task_frame& frame = *this_thread.top;
    frame.begin(false);
    bool ran = true;
    self.shown.in_reactor.store(true, std::memory_order_relaxed);
    try {
        ran = Waits ? state.io.run_one() : state.io.poll_one();
    } catch (...) {
        self.ran_own_handler = false;
        state.note_failure(frame);
    }
    self.shown.in_reactor.store(false, std::memory_order_relaxed);
    if (!ran || (std::exchange(self.ran_own_handler, false) && !self.is_in_io_handler()))
        return ran;

    frame.forget_escape();
    clear_propagated_variables();
    if (self.timer.is_running()) [[unlikely]]
        self.timer.pause_late(state.timings_of(self).run_time);
    auto& count = frame.ending == outcome::failed ? self.shown.io_failed : self.shown.io_completed;
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    self.shown.in_io_handler.store(false, std::memory_order_relaxed);
    if (!state.sched.hint().has_noted_io.load(std::memory_order_relaxed))
        state.apply(&scheduler::note_io, now());
    return true;
}

// This is the only caller of `poll_one`, so that the compiler inlines it: every frame above a
// system call costs a mispredicted return. Meanwhile the worker keeps its spare work, and reads no
// clock.
BOOST_NOINLINE bool run_ready_handlers(worker& self, bool only_one) noexcept
{
    bool ran = false;
    while (run_handler<false>(self)) {
        ran = true;
        if (only_one || self.is_summoned())
            break;
    }
    return ran;
}

// Until the worker is summoned, or the `io_context` has stopped.
void poll(worker& self) noexcept
{
    core& state = *self.owner;
    const scheduler::hints& hints = state.sched.hint();
    while (!self.is_summoned()) {
        const bool does_io = hints.does_io.load(std::memory_order_relaxed);
        if ((does_io || state.sched.has_markers()) && run_ready_handlers(self, false) &&
            self.is_summoned())
            return;
        self.timer.pause(state.timings_of(self).run_time);
        state.flush_work(self); // a worker that sleeps must not keep `join()` waiting

        // Where others poll, one of them gets the next event.
        const bool may_spin = does_io && hints.pollers.load(std::memory_order_relaxed) == 1;
        const time_point began = may_spin ? now() : never;
        bool ran = false;
        if (may_spin && self.io_habit.wants_to_spin())
            self.io_habit.spin(
                [&] { return (ran = run_ready_handlers(self, true)) || self.is_summoned(); });
        if (ran || self.is_summoned())
            continue;
        if (!run_handler<true>(self))
            return;
        if (may_spin)
            self.io_habit.waited(now() - began);
    }
}

// Returns whether it was woken.
bool park(worker& self, time_point deadline) noexcept
{
    return self.wakeup.wait_until(deadline) ||
           (!self.owner->sched.end_park(self) && self.wakeup.wait_until(never));
}

void work(worker& self) noexcept
{
    using step = scheduler::instruction::step;
    core& state = *self.owner;
    for (;;) {
        self.timer.pause(state.timings_of(self).run_time);
        state.flush_work(self);
        self.wakeup.reset();
        const auto [next, deadline, task] = state.apply(&scheduler::next_step, self, now());
        switch (next) {
        case step::poll: poll(self); break;
        case step::park:
            if (park(self, deadline))
                poll(self);
            break;
        case step::nap: back_off(sleeping_round); break;
        case step::tidy: self.locals.drop_orphans(); break;
        case step::run_errand: run_errand(self, *task); break;
        case step::leave: return;
        }
    }
}

} // namespace

worker::worker(core& owner, std::uint64_t number) noexcept
    : owner(&owner), number(number), display(owner.labels, now)
{
}

void run_errand(worker& self, errand& task) noexcept
{
    self.runs_errand = true;
    self.owner->guard(task.run);
    delete &task;
    self.runs_errand = false;
    self.owner->apply(&scheduler::end_errand);
}

void end_thread_state(worker& self) noexcept
{
    // An interruption was meant for a task, not for a destructor.
    const boost::this_thread::disable_interruption uninterrupted;
    self.locals.clear();
    self.owner->call_hook(self.owner->fixed().on_thread_stop);
    self.forks.reset();
    self.owner->flush_work(self);
}

void live(worker& self) noexcept
{
    core& state = *self.owner;
    watch_for_exit();
    this_thread.self = &self;
    task_display* const outer = std::exchange(this_thread.display, &self.display);
    {
        const std::lock_guard lock(self.display.lock());
        self.display.name_thread();
    }
    self.shown.thread_id.store(platform::id_of_this_thread(), std::memory_order_relaxed);
    state.call_hook(state.fixed().on_thread_start);
    work(self);
    end_thread_state(self);
    this_thread.display = outer;
    this_thread.self = nullptr;
    state.sched.queue().release(self.reader);
}

} // namespace spillway::detail
