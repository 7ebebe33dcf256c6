// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "run/core.hpp"

// The calls that move a pool from phase to phase, or wait for that.

namespace spillway::detail {

/// Returns whether the condition held at some moment before the deadline.
bool await(core& state, observer waiting, time_point deadline = never) noexcept;

/// @throws std::logic_error if the calling thread is in one of the pool's tasks.
void require_outside(const core& state, const char* call);

/// Lets a held pool run. See `scheduler::release`.
void release(core& state, scheduler::runner by = scheduler::runner::workers,
             bool takes_over = true);

/// Waits until the work has run out or the pool is stopped, and its workers have left. It does not
/// release the pool.
bool await_end(core& state, time_point deadline, condition wanted = condition::terminated);

/// `release` and `await_end`.
/// @throws What `core::pass_to_runner` was given.
void run_to_end(core& state);

/// Throws the oldest exception that `core::pass_to_runner` was given, if any, once nothing runs.
void rethrow_failure(core& state);

void restart(core& state);

void ask_tasks_to_stop(core& state) noexcept;

/// Takes the tasks of the pool's own calls out of the queue, and leaves them in `core::set_aside`.
void set_own_calls_aside(core& state) noexcept;

/// Empties `core::set_aside`.
std::vector<task> take_set_aside(core& state) noexcept;

void cancel(core& state, drain_report& report);

} // namespace spillway::detail
