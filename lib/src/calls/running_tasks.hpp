// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>
#include <spillway/running_task.hpp>

#include <cstddef>
#include <vector>

namespace spillway::detail {

/// Oldest first.
std::vector<running_task> running_tasks(core& state);

/// The first so many of those. It holds none of the user's values, so it destroys none.
std::vector<task_summary> oldest_tasks(core& state, std::size_t most);

} // namespace spillway::detail
