// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/endings.hpp"
#include "run/core.hpp"

#include <spillway/detail/job.hpp>

// How one task runs, on whichever thread.

namespace spillway::detail {

inline job* stored_job(void* storage) noexcept
{
    return static_cast<job*>(stored_node(storage));
}

/// For one from `try_post`. The pool's `cancel` may stop it.
void invoke_posted(core& state, const task_type& type, void* storage) noexcept;

BOOST_FORCEINLINE void invoke_task(core& state, const task_type& type, void* storage,
                                   job_ptr& unfinished) noexcept
{
    task_frame& frame = *this_thread.top;
    if (type.kind == task_kind::handler) {
        this_thread.display->begin_handler();
        try {
            type.run(storage);
        } catch (...) {
            state.note_failure(frame);
        }
    } else if (type.kind == task_kind::posted) {
        invoke_posted(state, type, storage);
    } else {
        job_ptr taken(stored_job(storage), false);
        const auto [ending, must_finish] = taken->run(this_thread.display);
        if (ending != outcome::completed)
            frame.ending = ending;
        if (must_finish)
            unfinished = std::move(taken);
    }
    if (frame.escaped) [[unlikely]]
        frame.forget_escape();
}

void invoke_between_hooks(core& state, const task_type& type, void* storage,
                          job_ptr& unfinished) noexcept;

/// Runs the task in the calling thread's top frame. A job is left in `unfinished`, for the caller
/// to finish once it has counted the outcome.
BOOST_FORCEINLINE outcome run_task(core& state, const task_type& type, void* storage,
                                   job_ptr& unfinished) noexcept
{
    task_frame& frame = *this_thread.top;
    frame.begin(true, type.kind == task_kind::handler);
    if (state.has_task_hooks) [[unlikely]]
        invoke_between_hooks(state, type, storage, unfinished);
    else
        invoke_task(state, type, storage, unfinished);
    return frame.ending;
}

/// Counts the wait of a task whose record has a sample. Returns false, having destroyed the task,
/// if it has expired.
bool note_wait(worker& self, const task_queue::entry& taken, time_point time) noexcept;

void finish_job(core& state, task_queue::reader& reader, job_ptr ended, outcome ending) noexcept;

/// Runs a task that `reader` has taken from the queue. `clock_reading` may be `never`.
BOOST_FORCEINLINE void run_taken(worker& self, task_queue::reader& reader,
                                 const task_queue::entry& taken, time_point clock_reading) noexcept
{
    core& state = *self.owner;
    if (taken.alert) [[unlikely]]
        state.apply(&scheduler::refresh);
    if (taken.found->weight != 0 && !note_wait(self, taken, clock_reading)) [[unlikely]]
        return reader.ended(outcome::expired);
    job_ptr unfinished;
    const outcome ending = run_task(state, *taken.type, taken.found->storage(), unfinished);
    if (unfinished)
        finish_job(state, reader, std::move(unfinished), ending);
    else
        reader.ended(ending);
}

/// Runs a task on the thread that offers it or waits for it, after the scheduler has counted it in.
/// @throws What building the task throws.
void run_on_caller(core& state, const task_source& source);

/// Marks the worker as being in an I/O handler, if it has come from the reactor.
inline void note_dispatch(worker& self) noexcept
{
    if (!self.shown.in_reactor.load(std::memory_order_relaxed))
        return;
    self.shown.in_io_handler.store(true, std::memory_order_relaxed);
    if (!self.owner->sched.hint().has_noted_io.load(std::memory_order_relaxed))
        self.owner->apply(&scheduler::note_io, self.owner->now());
}

} // namespace spillway::detail
