// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/drain_report.hpp>

namespace spillway::detail {

drain_report drain(core& state, time_point deadline);

/// Waits for the threads that `async_drain` has started, but for the calling one.
void await_drain_threads(core& state) noexcept;

} // namespace spillway::detail
