// SPDX-License-Identifier: BSL-1.0

// What a worker does while there are tasks.

#include "context_internals.hpp"
#include "core.hpp"
#include "task_access.hpp"

namespace spillway::detail {

void core::work(worker& self) noexcept
{
    if (self.has_first_task)
        run_first_task(self);
    else if (does_io_.load(std::memory_order_relaxed)) // it may have been started for a late probe
        poll_unless_tasks_are_due(self);

    for (;;) {
        task_queue::entry next;
        if (!std::exchange(self.steps_aside, false)) [[likely]] {
            next = next_task(self);
            if (!next && !self.held_back) [[unlikely]] {
                self.timer.pause(run_times_);
                next = spin(self);
            }
        }
        if (next) [[likely]] {
            run_entry(self, next);
        } else if (std::exchange(self.held_back, false)) {
            if (self.searching)
                end_search(self);
            poll(self);
        } else {
            self.timer.pause(run_times_);
            if (!rest(self))
                return;
        }
    }
}

void core::run_first_task(worker& self) noexcept
{
    task first = std::move(self.first_task);
    if (const task_type* const type = std::exchange(task_access::type(first), nullptr)) {
        queue_waits_.add(now() - self.idle_since, 1);
        self.timer.start();
        run_on_worker(self, *type, task_access::storage(first));
    } else {
        self.reader.ended(outcome::rejected); // it threw while it was being copied
    }
}

BOOST_FORCEINLINE void core::run_entry(worker& self, const task_queue::entry& next) noexcept
{
    if (self.searching) [[unlikely]]
        end_search(self);
    if (next.alert) [[unlikely]]
        admit_waiters();

    record& found = *next.found;
    const bool clock_is_fresh = self.timer.start();
    if (found.weight != 0) [[unlikely]] {
        const duration waited = std::max(
            (clock_is_fresh ? self.timer.last_reading() : now()) - found.queued_at(), duration());
        queue_waits_.add(waited, found.weight);
        if (next.type->kind == task_kind::posted && waited > options_.max_queue_time) {
            refuse_queued(*next.type, found.storage(), errc::expired);
            self.reader.ended(outcome::expired);
            return;
        }
    }
    run_on_worker(self, *next.type, found.storage());
}

BOOST_FORCEINLINE void core::run_on_worker(worker& self, const task_type& type,
                                           void* storage) noexcept
{
    job_ptr unfinished;
    const outcome ending = run_task(type, storage, unfinished);
    if (unfinished) {
        queue_.count_early(self.reader, ending);
        finish_on_worker(std::move(unfinished));
    } else {
        self.reader.ended(ending);
    }
    clear_propagated_variables();
    self.pace.took_task();

    if (self.timer.count()) [[unlikely]]
        between_batches(self);
}

// The task's place is free by now, for a handler that makes the next call. But the handler may
// block, so a pool that can grow does not count on this worker.
void core::finish_on_worker(job_ptr ended) noexcept
{
    if (!ended->finishes_inline())
        return job::finish(std::move(ended));
    completing_.fetch_add(1, std::memory_order_relaxed);
    job::finish(std::move(ended));
    completing_.fetch_sub(1, std::memory_order_relaxed);
}

// Runs the task in the calling thread's top frame.
outcome core::run_task(const task_type& type, void* storage, job_ptr& unfinished) noexcept
{
    task_frame& frame = *this_thread.top;
    frame.begin_task();
    if (!has_task_hooks_) [[likely]] {
        invoke_task(type, storage, unfinished);
        return frame.ending;
    }
    call_in_context(type.context_of(storage), [&] {
        call_hook(options_.before_task);
        invoke_task(type, storage, unfinished);
        call_hook(options_.after_task, frame.ending);
    });
    return frame.ending;
}

BOOST_FORCEINLINE void core::invoke_task(const task_type& type, void* storage,
                                         job_ptr& unfinished) noexcept
{
    task_frame& frame = *this_thread.top;
    if (type.kind == task_kind::job) {
        job_ptr taken(stored_job(storage), false);
        const auto [ending, must_finish] = taken->run();
        if (ending != outcome::completed)
            frame.ending = ending;
        if (ending == outcome::expired)
            report_refusal(errc::expired, *taken);
        if (must_finish)
            unfinished = std::move(taken);
    } else {
        try {
            type.run(storage);
        } catch (...) {
            report_task_failure(frame);
        }
    }

    if (frame.escaped) [[unlikely]]
        frame.forget_escape();
}

// A dispatch on a worker is part of whatever the worker is running, in its frame and its context.
bool enter_inline(pool& target, std::size_t flags) noexcept
{
    core& state = core::of(target);
    if (!state.is_own_worker() || (task_frame::too_deep() && !(flags & blocks_always)))
        return false;
    ++this_thread.top->depth;
    state.note_dispatch(*this_thread.self);
    return true;
}

void leave_inline() noexcept
{
    --this_thread.top->depth;
}

void report_inline_failure(pool& target) noexcept
{
    core::of(target).report_task_failure(*this_thread.top);
}

void core::between_batches(worker& self) noexcept
{
    self.timer.record(run_times_);
    if (self.must_tidy.load(std::memory_order_relaxed))
        tidy(self);
    self.steps_aside =
        self.pace.tries_stepping_aside(self.timer.last_reading(), queue_.head_ticket());
    const bool unattended =
        sleepers_.seems_unseated() || short_handed_.load(std::memory_order_relaxed);
    if (reactor_.stopped())
        poll(self);
    else if (unattended && self.timer.last_reading() >= self.next_poll)
        poll_unless_tasks_are_due(self);
}

} // namespace spillway::detail
