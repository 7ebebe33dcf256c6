// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>

#include <stop_token>

namespace spillway::detail {

/// A stop callback may block, as a database driver's does. So each has a thread, and holds up
/// neither its caller nor another's stop. There is one at most for each running task.
void request_stop_aside(core& state, std::stop_source source) noexcept;

} // namespace spillway::detail
