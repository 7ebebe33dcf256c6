// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/erased_task.hpp>

#include <cstdint>

// The pool's handlers, when Asio runs them outside a worker's loop: on a thread that runs the pool
// through an `io_context&`, or in a `poll()` inside a handler. Each takes no longer than its own
// tasks, so that the caller's limits hold. They throw what `pool::run()` would.

namespace spillway::detail {

void run_pump_outside(core& state);
void run_marker_outside(core& state, std::uint64_t ticket);

/// A dispatch. Returns false if the handler must be queued.
bool dispatch_outside(core& state, const task_source& handler);

} // namespace spillway::detail
