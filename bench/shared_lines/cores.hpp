// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <chrono>

// Gives each thread a core, with a clock of its own. The thread whose clock is furthest behind
// runs, so they all advance together. The rest of the interface is the race checker's scheduler's.

namespace shared_lines {

/// The running thread is busy for so long. No other runs until its next step.
void spend(std::chrono::nanoseconds time) noexcept;

bool is_asleep(int thread) noexcept;

} // namespace shared_lines
