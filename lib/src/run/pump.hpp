// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstdint>

namespace spillway::detail {

struct worker;

/// Runs tasks until there are none, or until Asio should have the worker back.
void run_pump(worker& self) noexcept;

/// On a pool's only worker, runs the tasks up to the one that left this marker.
void run_marker(worker& self, std::uint64_t ticket) noexcept;

} // namespace spillway::detail
