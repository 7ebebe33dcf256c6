// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/time.hpp>

#include <cstddef>

// How a caller runs a manual pool.
namespace spillway::detail {

bool step(core& state);

/// Starts no step after `deadline`, which is on the steady clock. Returns how many tasks ran.
std::size_t run_until_idle(core& state, time_point deadline = never);

/// For the destructor.
void end_chores(core& state) noexcept;

void advance(core& state, duration span);

} // namespace spillway::detail
