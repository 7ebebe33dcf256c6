// SPDX-License-Identifier: BSL-1.0

#include "run/teardown.hpp"

#include "base/process_wide.hpp"
#include "run/helper_thread.hpp"
#include "run/lent_thread.hpp"
#include "run/manual.hpp"
#include "run/phases.hpp"

#include <boost/asio/error.hpp>

#include <cstdio>

namespace spillway::detail {

bool is_orphaned(core& state) noexcept
{
    const unsigned released_in = state.generation.load(std::memory_order_relaxed);
    return released_in != 0 && released_in != fork_generation() + 1;
}

void finish_for_destructor(core& state) noexcept
{
    // A task that calls `exit` destroys the static pools, and never returns. Its worker stays in
    // the roster, so that `run()` does not return either, and let `main` call `exit` a second time.
    const bool task_exits = this_thread.top && this_thread.is_exiting;
    if (task_exits) {
        intrusive_ptr_add_ref(&state); // for those who still wait
    } else if (task_frame::on_stack(state)) {
        std::fprintf(stderr, "spillway: %s was destroyed by one of its own tasks\n",
                     state.describe().c_str());
        std::terminate();
    }

    state.apply(&scheduler::resume, true);
    const duration grace = state.fixed().shutdown_grace;
    if (!task_exits && state.form.is_manual)
        state.guard([&] { run_until_idle(state, later(now(), grace)); });
    else if (!task_exits && grace > duration() && state.sched.is_run_by_workers())
        await(state, {condition::idle}, later(now(), grace));
    lent_thread::end(state);
    state.apply(&scheduler::begin_destruction);
    ask_tasks_to_stop(state);
    if (state.manual)
        end_chores(state);
    if (task_exits) {
        // Any of the others may be waiting for that task, in ways that cannot be seen.
        await(state, {condition::few_workers, state.own_worker() ? 1U : 0U},
              now() + std::chrono::seconds(1));
    } else {
        await_helper_threads(state);
        await(state, {condition::terminated});
    }
    state.threads.join_departed();
    await_ring(*state.keeper); // it may have claimed a task whose time is up, and be reporting that
    if (!task_exits)
        await_helper_threads(state); // for the stops that were asked of the last tasks
    for (unsigned round = 0; state.sched.is_pinned();)
        back_off(round++);
    state.watch->stop();
    state.control->stop();
    while (const auto failure = state.failures.pop())
        state.report(*failure);
}

// Destroying a coroutine's handler posts again, so this goes on until the queue stays empty.
void destroy_queued_tasks(core& state) noexcept
{
    task_queue& queue = state.sched.queue();
    task_queue::reader reader;
    for (;;) {
        removed_task next{queue.pop(reader, [](std::uint64_t) { return false; }, UINT64_MAX)};
        if (next)
            reader.ended(outcome::abandoned);
        else
            next = state.apply(&scheduler::take_any_ordered);
        if (!next)
            break;
        next.type->discard(next.found->storage(), boost::asio::error::operation_aborted);
    }
    queue.release(reader);
}

bool visit_unless_stopped(core& state, const std::function<void(pool&)>& visit)
{
    if (!state.sched.pin_unless_stopped())
        return false;
    const auto leave = [](core* visited) { visited->sched.unpin(); };
    const std::unique_ptr<core, decltype(leave)> pin(&state, leave);
    visit(*state.owner());
    return true;
}

} // namespace spillway::detail
