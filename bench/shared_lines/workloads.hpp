// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <optional>
#include <span>

namespace shared_lines {

struct workload
{
    const char* name;
    void (*run_for_ever)();
    std::optional<double> known_answer = {}; ///< For a calibration.
};

std::span<const workload> workloads() noexcept;

} // namespace shared_lines
