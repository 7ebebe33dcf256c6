// SPDX-License-Identifier: BSL-1.0

#include "run/phases.hpp"

#include "base/process_wide.hpp"
#include "base/task_access.hpp"
#include "run/lent_thread.hpp"
#include "run/manual.hpp"
#include "run/running.hpp"
#include "run/wait_graph.hpp"

#include <boost/asio/error.hpp>

#include <stdexcept>

namespace spillway::detail {
namespace {

// How long past its limit a join waits for a pool that seems to have no work left.
constexpr std::chrono::milliseconds leaving_time(100);

bool reopen(core& state, bool restarts_io)
{
    stop_sources fresh;
    return state.apply(&scheduler::reopen, fresh, restarts_io);
}

// A pool of one thread is a strand, so no worker starts beside a caller that may still be inside.
bool may_take_over(core& state) noexcept
{
    if (!state.sched.hint().is_alone.load() || !state.sched.is_run_by_caller())
        return true;
    state.awaits_caller.store(true);
    const std::thread::id caller = state.caller.load();
    return caller == std::thread::id() || caller == std::this_thread::get_id();
}

void set_aside(core& state, const task_type& type, void* storage) noexcept
{
    bool has_left_queue = false;
    try {
        if (type.kind == task_kind::posted) {
            task kept = task_access::with_room(type.size);
            type.relocate(storage, task_access::storage(kept));
            task_access::type(kept) = &type;
            has_left_queue = true;
            state.set_aside.push(std::move(kept));
        } else if (task kept = stored_job(storage)->take_posted_task()) {
            state.set_aside.push(std::move(kept));
        }
    } catch (const std::bad_alloc&) {
        state.report_abandoned(1);
    }
    if (!has_left_queue)
        type.discard(storage, boost::asio::error::operation_aborted);
}

} // namespace

bool await(core& state, observer waiting, time_point deadline) noexcept
{
    const wait_edge edge(state, wait_edge::every_worker);
    state.apply(&scheduler::observe, waiting);
    return waiting.met.wait_until(deadline) ||
           (!state.sched.stop_observing(waiting) && waiting.met.wait_until(never));
}

void require_outside(const core& state, const char* call)
{
    if (state.is_inside())
        throw std::logic_error(state.describe() + ": " + call +
                               " was called from one of its own tasks, and would wait for itself");
}

void release(core& state, scheduler::runner by, bool takes_over)
{
    using enum scheduler::release_result;
    const auto must_throw = [&] { return state.runners.load() > 0 && !state.failures.empty(); };
    if (must_throw())
        return;
    takes_over = takes_over && may_take_over(state);
    if (!state.sched.hint().is_running.load(std::memory_order_relaxed)) {
        require_thread(*state.keeper);
        state.threads.capture_signal_mask();
        state.generation.store(fork_generation() + 1, std::memory_order_relaxed);
        state.awaits_caller.store(false);
    }
    for (;;) {
        const auto result = state.apply(&scheduler::release, by, takes_over);
        if (result == needs_reopening)
            reopen(state, false);
        else if (result == is_stopping && !task_frame::on_stack(state))
            await(state, {condition::not_stopping});
        else
            break;
    }
    if (must_throw()) // it may have undone the hold for that exception
        state.apply(&scheduler::hold);
}

bool await_end(core& state, time_point deadline, condition wanted)
{
    state.apply(&scheduler::begin_join);
    if (state.manual) {
        run_until_idle(state, deadline);
        deadline = now();
    }
    if (deadline == never && !this_thread.self && state.sched.most_workers() == 0)
        state.threads.attach(); // nobody else would run the work
    // The limit is on the work, and not on a pump of ours or the workers' leaving.
    bool has_ended =
        await(state, {wanted}, deadline) ||
        (state.sched.is_about_to_end() && await(state, {wanted}, now() + leaving_time));
    if (state.apply(&scheduler::end_join) && !has_ended)
        has_ended = await(state, {condition::not_stopping});
    if (has_ended)
        state.threads.join_departed();
    if (has_ended && state.manual)
        lent_thread::end(state);
    return has_ended;
}

void run_to_end(core& state)
{
    if (!state.form.is_held || !state.form.is_drop_in) {
        release(state);
        await_end(state, never);
        return;
    }
    const auto leave = [](core* ran) { ran->runners.fetch_sub(1); };
    state.runners.fetch_add(1);
    const std::unique_ptr<core, decltype(leave)> runner(&state, leave);
    rethrow_failure(state);
    // If another caller has taken the exception, this one goes on, as it would on an `io_context`.
    std::stop_source life; // a restart replaces it
    do {
        release(state);
        life = state.sched.sources().closing;
        await_end(state, never, condition::held);
        rethrow_failure(state);
    } while (!state.sched.has_stopped() && life == state.sched.sources().closing);
}

void rethrow_failure(core& state)
{
    if (!state.form.is_drop_in || state.failures.empty())
        return;
    state.apply(&scheduler::hold);
    // A running handler may be long, or be waiting for another. So the pool goes on serving in
    // between ever longer attempts to bring it to rest.
    using namespace std::chrono_literals;
    duration next_attempt = 10ms;
    for (duration attempt = 500ms; !await(state, {condition::at_rest}, now() + attempt);
         attempt = std::exchange(next_attempt, 2 * next_attempt)) {
        if (state.failures.empty()) // another caller has taken it
            return;
        if (state.sched.hint().is_alone.load())
            continue;
        state.apply(&scheduler::release, scheduler::runner::workers, false);
        await(state, {condition::held}, now() + std::max<duration>(500ms, 4 * next_attempt));
        state.apply(&scheduler::hold);
    }
    state.threads.join_departed();
    if (const auto oldest = state.failures.pop())
        std::rethrow_exception(*oldest);
}

void restart(core& state)
{
    while (state.apply(&scheduler::begin_restart)) {
        require_outside(state, "restart()");
        await(state, {condition::not_stopping});
        if (reopen(state, true)) {
            if (!state.form.is_held)
                release(state);
            return;
        }
    }
}

void ask_tasks_to_stop(core& state) noexcept
{
    std::stop_source cancelling = state.sched.sources().cancelling;
    if (state.fixed().interrupt_on_cancel) {
        state.sched.for_each_worker([&](worker_state& member) {
            if (!cancelling.stop_requested())
                static_cast<worker&>(member).thread.interrupt();
        });
    }
    state.while_busy([&] { cancelling.request_stop(); });
}

void set_own_calls_aside(core& state) noexcept
{
    task_queue::reader pin;
    for (unsigned round = 0;
         const removed_task oldest = state.apply(&scheduler::abandon_oldest, pin);) {
        if (oldest.type)
            set_aside(state, *oldest.type, oldest.found->storage());
        else
            back_off(round++);
    }
    state.sched.queue().release(pin);
}

std::vector<task> take_set_aside(core& state) noexcept
{
    std::vector<task> tasks;
    while (auto next = state.set_aside.pop()) {
        try {
            tasks.push_back(std::move(*next));
        } catch (const std::bad_alloc&) {
            state.report_abandoned(1);
        }
    }
    return tasks;
}

void cancel(core& state, drain_report& report)
{
    state.apply(&scheduler::stop);
    const pool_stats stopped = state.sched.read(state.now());
    report.still_running = stopped.active + stopped.running_on_callers;
    ask_tasks_to_stop(state);
    set_own_calls_aside(state);
    report.not_run = take_set_aside(state);
    state.sched.describe(report);
}

} // namespace spillway::detail
