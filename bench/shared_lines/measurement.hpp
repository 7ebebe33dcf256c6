// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "workloads.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace shared_lines {

struct measurement
{
    const workload* subject;
    std::size_t workers;
    std::chrono::nanoseconds task_time;
    std::uint64_t tasks = 60'000; ///< Half as many come first, to warm up.
    bool lists_hot_spots = false;
};

/// Prints the result, from a process of its own. Returns false if that or a calibration fails.
bool measure(const measurement& wanted);

} // namespace shared_lines
