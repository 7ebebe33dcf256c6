// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <chrono>
#include <optional>

namespace overload {

using clock = std::chrono::steady_clock;
using milliseconds = std::chrono::duration<double, std::milli>;

inline clock::duration from_seconds(double seconds)
{
    return std::chrono::round<clock::duration>(std::chrono::duration<double>(seconds));
}

// One client's request, and what became of it.
struct request
{
    clock::duration arrival{}; // From the start of the run.
    double cost = 0;           // In the dependency's own unit.

    clock::time_point deadline{}; // The intended arrival plus the client's patience.
    bool started = false;
    std::optional<clock::time_point> answered_at{};

    bool answered_in_time() const { return answered_at && *answered_at <= deadline; }
};

} // namespace overload
