// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "run/core.hpp"

#include <spillway/detail/job.hpp>

// How work comes into a pool, and how a job leaves it early.

namespace spillway::detail {

/// One task on its way in.
struct request
{
    task_source source;
    route way;
    const policy* when_full = nullptr; ///< In place of the pool's.
    job* owner = nullptr;
    void* built = nullptr; ///< The task's storage, if it exists already.
    task_class order = {};
    task_label label = {}; ///< Of a `try_post` task that is not built.
    bool has_spilled = false;
    bool has_waited = false; ///< So `max_waiting` does not apply.
};

constexpr route route_of(std::size_t executor_flags) noexcept
{
    return executor_flags & tracks_work ? route::tracked_executor : route::executor;
}

/// Returns why the task was refused, or no error.
error_code admit(core& target, const request& offered);

/// The same, for one that the usual post has not taken.
error_code admit_slowly(core& target, const request& offered, ordered_task_ptr memory = {});

/// `execute`, for a handler that is not plain and does not block always.
void execute_in_order(core& target, std::size_t flags, const task_source& handler,
                      const task_class& order);

/// Builds a task in the record that it has been given, and does the rest that its reservation says.
/// Afterwards the pool may be gone.
void fill(core& target, const task_source& source, const reservation& reserved);

poster calling_poster(const core& target) noexcept;

/// The `task_type` of every job.
extern const task_type job_task_type;

/// Offers `arrival` to `target`, which takes the reference if it takes the job.
error_code offer_job(core& target, job_ptr& arrival, route way, const policy* when_full,
                     bool has_waited = false);
error_code offer_job_with_permit(core& target, job_ptr& offered, const policy* when_full);

/// See `scheduler::release_permit`.
void offer_heirs(core& state) noexcept;

/// Whether the caller descends from a live coroutine that holds one of the pool's permits.
bool caller_holds_permit(const core& state) noexcept;

/// Takes a job that the caller has claimed out of the pool, if it waits there.
void withdraw_job(core& state, job& claimed, error_code reason) noexcept;

/// Counts and reports a job that comes after its deadline. Returns the refusal.
error_code refuse_late_job(core& state, const job& late) noexcept;

/// For a task that a worker has taken and will not run.
void report_expiry(core& state, const job& late, error_code reason) noexcept;

/// Runs `awaited`, or the task that its key's turn is with, if that has not started. Returns
/// whether it did.
bool run_if_queued(core& host, job& awaited);

/// How a task that is refused or cancelled for `reason` is counted.
outcome outcome_of(error_code reason) noexcept;

/// A place in the waiting room for a call that waits for up to `limit`.
std::unique_ptr<waiter> make_suspended_waiter(const core& target, duration limit);

} // namespace spillway::detail
