// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <chrono>

// Round guesses, not measurements. They decide how the threads interleave, and when the pool's
// spins and naps end.

namespace shared_lines::cost {

using std::chrono::nanoseconds;

inline constexpr nanoseconds access{1};
inline constexpr nanoseconds read_modify_write{5};
inline constexpr nanoseconds miss{40};
inline constexpr nanoseconds pause{20};
inline constexpr nanoseconds clock_reading{20};
inline constexpr nanoseconds system_call{1'000};
inline constexpr nanoseconds waking_up{5'000};

} // namespace shared_lines::cost
