// SPDX-License-Identifier: BSL-1.0

#include "run/outside_handler.hpp"

#include "base/propagated_variables.hpp"
#include "base/task_access.hpp"
#include "run/lent_thread.hpp"
#include "run/next_task.hpp"
#include "run/phases.hpp"
#include "run/running.hpp"
#include "run/worker_loop.hpp"

namespace spillway::detail {
namespace {

bool is_running(core& state) noexcept
{
    return state.sched.hint().is_running.load(std::memory_order_relaxed);
}

// Whether this thread stands in for `pool::run()`.
bool is_runner(const core& state) noexcept
{
    return state.form.is_held && !task_frame::on_stack(state);
}

// Calls `serve` with this thread as a worker, if the pool runs. Returns whether it did. A pool that
// is held for an exception stays so until that has been thrown.
template <class Serve>
bool serve_outside(core& state, Serve serve)
{
    if (is_runner(state))
        state.caller.store(std::this_thread::get_id());
    if (is_runner(state) && !is_running(state) && state.failures.empty())
        release(state, scheduler::runner::caller, false);

    bool has_served = false;
    state.while_busy([&] {
        state.guard([&] {
            if (!is_running(state))
                return;
            const context_scope cleared{context()};
            const lent_thread loan(state);
            const guest_book::guest shown(state, false);
            has_served = true;
            serve(loan.self());
        });
    });
    if (is_runner(state) && has_served && state.sched.has_stopped() && !is_running(state))
        await(state, {condition::not_stopping}); // as `run()` does
    return has_served;
}

// Runs the next task, and the rest of the plain ones below `end`.
void run_tasks(worker& self, std::uint64_t end, bool is_plain) noexcept
{
    core& state = *self.owner;
    task_queue& queue = state.sched.queue();
    task_queue::reader reader;
    worker_turn turn;
    const auto pop_plain = [&] {
        return queue.pop_past_unbuilt(reader, [&](std::uint64_t ticket) {
            return (end > 0 && ticket >= end) || !state.sched.starts_tasks() || state.io.stopped();
        });
    };
    do {
        const task_queue::entry next =
            is_plain || end > 0 ? pop_plain() : next_task(state, turn, reader, pop_plain);
        if (!next)
            break;
        const time_point began = state.now();
        run_taken(self, reader, next, began);
        clear_propagated_variables();
        state.outside_runs.fetch_add(has_run(reader.last_ending()) ? 1 : 0,
                                     std::memory_order_relaxed);
        state.timings_of(self).run_time.add(state.now() - began, 1);
    } while (queue.head_ticket() < end);
    end_turn(state, turn, reader);
    queue.release(reader);
}

} // namespace

void run_pump_outside(core& state)
{
    state.apply(&scheduler::take_pump);
    serve_outside(state, [&](worker& self) {
        if (errand* const task = state.sched.take_errand())
            run_errand(self, *task);
        else
            run_tasks(self, state.sched.queue().head_ticket() < self.due_below ? self.due_below : 0,
                      false);
    });
    if (is_runner(state))
        rethrow_failure(state);
}

void run_marker_outside(core& state, std::uint64_t ticket)
{
    state.sched.queue().release_through(ticket);
    const bool is_alone = state.sched.hint().is_alone.load();
    // The pool's own calls leave no markers, so any number of their tasks may be ahead of this one.
    const std::uint64_t end = is_runner(state) || state.manual ? 0 : ticket + 1;
    serve_outside(state, [&](worker& self) {
        if (is_alone) // otherwise the pool has grown, and pumps share out the tasks
            run_tasks(self, end, true);
    });
    if (is_runner(state))
        rethrow_failure(state);
}

bool dispatch_outside(core& state, const task_source& handler)
{
    const bool has_run = !task_frame::too_deep() && serve_outside(state, [&](worker&) {
        task_frame& frame = *this_thread.top;
        try {
            with_stack_room(*handler.type, [&](void* storage) {
                handler.build(storage);
                handler.type->run(storage);
            });
        } catch (...) {
            state.note_failure(frame);
        }
        state.sched.count_io_handler(frame.ending);
    });
    if (has_run && is_runner(state)) // a throw would lose a handler that has yet to be queued
        rethrow_failure(state);
    return has_run;
}

} // namespace spillway::detail
