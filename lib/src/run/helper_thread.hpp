// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>

#include <functional>

namespace spillway::detail {

/// Starts a thread for one piece of work that may block. What `body` throws is reported.
/// @throws std::system_error
void start_helper_thread(core& state, const char* name, std::function<void()> body);

/// Waits for those threads, but for the calling one.
void await_helper_threads(core& state) noexcept;

} // namespace spillway::detail
