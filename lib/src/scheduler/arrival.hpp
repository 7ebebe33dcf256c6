// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "queue/task_queue.hpp"
#include "scheduler/ordered_task.hpp"
#include "state/overflow.hpp"
#include "state/waiting_room.hpp"
#include "state/worker_state.hpp"

#include <spillway/error.hpp>
#include <spillway/policy.hpp>

#include <memory>

// What admission is asked, and what it answers.

namespace spillway::detail {

/// The worker that offers a task to its own pool.
enum class poster : unsigned char {
    outsider,
    worker,
    worker_in_marker,
};

/// What the order of service knows a task by. The pointers are its caller's.
struct task_class
{
    priority rank = priority::normal;
    const tenant_ptr* tenant = nullptr; ///< Null if it has none.
    key_line* line = nullptr;           ///< Its strand's. A job has its own.
    bool is_keyed = false;

    static task_class of(priority rank, const tenant_ptr& tenant, bool is_keyed = false) noexcept
    {
        return {rank, tenant ? &tenant : nullptr, nullptr, is_keyed};
    }

    static task_class of(const queue_node& job) noexcept
    {
        return of(job.rank, job.tenant, job.key != nullptr);
    }

    bool is_plain() const noexcept { return rank == priority::normal && !tenant && !is_keyed; }
};

/// One task on its way in. The transition allocates nothing, so it may ask for something and have
/// the task offered again.
struct arrival
{
    task_source source;
    caller from;
    poster by = poster::outsider;
    const policy* when_full = nullptr; ///< In place of the pool's.
    queue_node* node = nullptr;        ///< If it is a job.
    task_class order = {};
    ordered_task_ptr* memory = nullptr; ///< For one that is not plain. It may be used up.
    bool is_follow_up = false;          ///< It never meets the policy.
    bool has_waited = false;            ///< So `max_waiting` does not apply.
    bool may_grow = true;
    bool has_reserved_thread = false;
    task_queue::reader* new_worker = nullptr; ///< Of the thread that was started for it.
    waiter* producer = nullptr;
    task_queue::reader* evictor = nullptr; ///< Pins the task that it evicts.
};

/// A task's record, and what its producer has to do besides building the task there.
struct reservation
{
    place at;
    bool needs_marker = false; ///< Before the task is built.
    bool is_due = false; ///< It keeps its order without one, if the running pump does not yield.
    bool needs_wake = false; ///< After it is; the pool is pinned until then.
    ordered_task* ordered = nullptr;

    explicit operator bool() const noexcept { return at.entry != nullptr; }
};

struct admission
{
    enum class step : unsigned char {
        // It is decided.
        queued,
        waits, ///< It is queued, and its producer is in the waiting room.
        refused,
        withdrawn, ///< It was cancelled on its way in.
        run_here,
        spill,
        hand_over,
        // It has to be offered again.
        needs_segment,
        needs_task_memory,
        needs_flow,
        needs_thread, ///< One is reserved.
        needs_thread_waiter,
        needs_suspended_waiter,
        report_could_not_refuse,
        report_flood,
    };

    step next;
    reservation reserved = {};
    errc refusal{};
    bool is_first_task = false; ///< Its new thread takes it ahead of the backlog.
    removed_task evicted = {};  ///< The caller destroys it, and then calls `end_call`.
    std::shared_ptr<const policy_target> target = {};
    const char* policy_name = nullptr;
    duration wait_limit{};
};

} // namespace spillway::detail
