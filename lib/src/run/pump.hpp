// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "scheduler/arrival.hpp"

#include <cstdint>

namespace spillway::detail {

struct worker;

/// Runs tasks until there are none, or until Asio should have the worker back.
void run_pump(worker& self) noexcept;

/// On a pool's only worker, runs the tasks up to this one, as when its marker has come.
void run_through(worker& self, std::uint64_t ticket, poster as) noexcept;

} // namespace spillway::detail
