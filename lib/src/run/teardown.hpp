// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>

#include <functional>

// The steps of a pool's destructor.

namespace spillway {
class pool;
}

namespace spillway::detail {

/// Whether the pool was last run by a process that this one was forked from. Even if it has
/// stopped, it may count on threads that are not here. `core::generation` is 0 until it is
/// released, and then one more than `fork_generation()`.
bool is_orphaned(core& state) noexcept;

/// Stops the pool, and waits until no thread is using it.
void finish_for_destructor(core& state) noexcept;

void destroy_queued_tasks(core& state) noexcept;

/// For a thread that the destructor does not otherwise wait for. Returns whether `visit` was
/// called.
bool visit_unless_stopped(core& state, const std::function<void(pool&)>& visit);

} // namespace spillway::detail
