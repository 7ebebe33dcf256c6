// SPDX-License-Identifier: BSL-1.0

// Tasks that run on the thread that offers them, or that waits for them.

#include "core.hpp"
#include "task_access.hpp"

namespace spillway::detail {

// Tasks only ever enter, so the pool stays full until enough have ended or its limits change.
void core::open_lanes() noexcept
{
    const std::uint64_t entered = queue_.tickets() + bypassed_;
    const std::uint64_t room = threads_ + limits_.capacity;
    if (!observers_.empty() || own_threads() < limits_.max_threads || entered < room)
        return;
    if (this_thread.lane == 0)
        this_thread.lane = ++last_lane_;
    lanes_.open();
    full_until_done_.store(entered - room + 1, std::memory_order_relaxed);
}

void core::shut_lanes() noexcept
{
    forget_fullness();
    const caller_lanes::counts taken = lanes_.shut();
    counters_.caller_ran += taken.started();
    not_queued_ += taken.started();
    ended_[outcome::completed] += taken.completed;
    callers_ += taken.running;
    running_outside_ += taken.running;
}

// Returns false if the handler has to go to the door.
bool core::run_in_lane(const task_source& handler)
{
    if (queue_.done() >= full_until_done_.load(std::memory_order_relaxed)) {
        forget_fullness();
        return false;
    }
    const std::size_t lane = this_thread.lane;
    if (task_frame::on_stack(*this) ||
        decide_overflow(policy::kind::caller_runs, calling_thread(route::executor)).action !=
            overflow_action::run_here ||
        !lanes_.enter(lane))
        return false;

    const caller_run result = run_on_caller(handler);
    if (result.ending != outcome::completed || !lanes_.leave(lane)) {
        door_lock lock(door_);
        shut_lanes();
        end_on_caller(lock, result);
    }
    return true;
}

// Unlocks.
void core::run_outside_queue(door_lock& lock, const task_source& source)
{
    ++callers_;
    ++running_outside_;
    lock.unlock();
    const caller_run result = run_on_caller(source);
    lock.lock();
    end_on_caller(lock, result);
}

core::caller_run core::run_on_caller(const task_source& source) noexcept
{
    watch_for_exit();
    caller_run result;
    try {
        const task_frame frame(this);
        const context_scope cleared{context()};
        job_ptr unfinished;
        with_stack_room(*source.type, [&](void* storage) {
            source.build(storage);
            result.ending = run_task(*source.type, storage, unfinished);
        });
        if (unfinished)
            job::finish(std::move(unfinished));
    } catch (...) {
        result.not_built = std::current_exception();
    }
    return result;
}

// Unlocks.
void core::end_on_caller(door_lock& lock, const caller_run& result)
{
    ++ended_[result.ending];
    --callers_;
    --running_outside_;
    settle(lock);
    lock.unlock();
    if (result.not_built)
        std::rethrow_exception(result.not_built);
}

} // namespace spillway::detail
