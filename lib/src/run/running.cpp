// SPDX-License-Identifier: BSL-1.0

#include "run/running.hpp"

#include "base/task_access.hpp"

#include <algorithm>

namespace spillway::detail {

void invoke_posted(core& state, const task_type& type, void* storage) noexcept
{
    thread_state& thread = this_thread;
    thread.display->begin_task(type.label_of(storage));
    std::stop_token stop;
    if (type.takes_stop_token) [[unlikely]] {
        stop = state.sched.sources().cancelling.get_token();
        thread.next_stop_token = &stop;
    }
    try {
        type.run(storage);
    } catch (...) {
        if (stop.stop_requested())
            state.report_task_failure(*thread.top);
        else
            state.note_failure(*thread.top);
    }
    thread.next_stop_token = nullptr;
    if (stop.stop_requested()) [[unlikely]] {
        thread.top->ending = stopped_by_cancellation;
        thread.display->meter().count_ending(stopped_by_cancellation);
    }
}

void invoke_between_hooks(core& state, const task_type& type, void* storage,
                          job_ptr& unfinished) noexcept
{
    const context values = type.context_of(storage);
    task_label label = label_of(values);
    if (type.label_of)
        label.where = type.label_of(storage).where;
    task_frame& frame = *this_thread.top;
    frame.between_hooks = &label;
    state.call_in_context(values, [&] {
        state.call_hook(state.fixed().before_task);
        invoke_task(state, type, storage, unfinished);
        state.call_hook(state.fixed().after_task, as_users_see(frame.ending));
    });
    frame.between_hooks = nullptr;
}

bool note_wait(worker& self, const task_queue::entry& taken, time_point time) noexcept
{
    core& state = *self.owner;
    record& found = *taken.found;
    time = time == never ? state.now() : time;
    const duration waited = std::max(time - found.queued_at(), duration());
    this_thread.top->queue_wait = waited;
    if (!found.is_ordered)
        state.timings_of(self).queue_wait.add(waited, found.weight);
    if (taken.type->kind != task_kind::posted || time <= found.expires_at())
        return true;
    state.apply(&scheduler::note_expiry, !found.is_ordered);
    state.refuse_queued(*taken.type, found.storage(), errc::expired);
    return false;
}

// Whoever hears of the result finds the task's place free, as does a handler that makes the next
// call.
void finish_job(core& state, task_queue::reader& reader, job_ptr ended, outcome ending) noexcept
{
    const bool may_block = ended->finishes_inline();
    if (may_block) {
        state.sched.count_completing(1);
        this_thread.display->begin_handler();
    }
    state.sched.queue().count_early(reader, ending);
    job::finish(std::move(ended));
    if (may_block)
        state.sched.count_completing(-1);
}

void run_on_caller(core& state, const task_source& source)
{
    struct counted_run
    {
        ~counted_run()
        {
            state.apply(&scheduler::end_caller_run, ending, state.own_worker() != nullptr);
        }
        core& state;
        outcome ending = outcome::rejected;
    } run{state};

    watch_for_exit();
    const task_frame frame(&state);
    const context_scope cleared{context()};
    job_ptr unfinished;
    with_stack_room(*source.type, [&](void* storage) {
        source.build(storage);
        const guest_book::guest shown(state, true);
        run.ending = run_task(state, *source.type, storage, unfinished);
    });
    if (unfinished)
        job::finish(std::move(unfinished));
}

// A dispatch on a worker is part of whatever the worker is running, in its frame and its context.
bool enter_inline(pool& target, std::size_t flags) noexcept
{
    worker* const self = core::of(target).own_worker();
    if (!self || (task_frame::too_deep() && !(flags & blocks_always)))
        return false;
    ++this_thread.top->depth;
    note_dispatch(*self);
    return true;
}

void leave_inline() noexcept
{
    --this_thread.top->depth;
}

void report_inline_failure(pool& target) noexcept
{
    core::of(target).note_failure(*this_thread.top);
}

} // namespace spillway::detail

std::optional<spillway::task_details> spillway::current_task()
{
    const detail::task_frame* const frame = detail::this_thread.top;
    if (!frame || !frame->between_hooks)
        return std::nullopt;
    return task_details{detail::label_text(*frame->between_hooks), frame->queue_wait};
}
