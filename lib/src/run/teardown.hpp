// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>

#include <functional>

// The steps of a pool's destructor.

namespace spillway {
class pool;
}

namespace spillway::detail {

/// Whether the pool was running when this process was forked, and so has lost its threads.
bool is_orphaned(core& state) noexcept;

/// Stops the pool, and waits until no thread is using it.
void finish_for_destructor(core& state) noexcept;

void destroy_queued_tasks(core& state) noexcept;

/// For a thread that the destructor does not otherwise wait for. Returns whether `visit` was
/// called.
bool visit_unless_stopped(core& state, const std::function<void(pool&)>& visit);

} // namespace spillway::detail
