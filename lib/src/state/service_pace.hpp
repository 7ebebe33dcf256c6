// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_reading.hpp"

#include <array>
#include <chrono>
#include <cstdint>

namespace spillway::detail {

/// How much of a worker's time a task takes now, and so how fast the queue moves. It has a short
/// and finite memory, so that it is right soon after a stall.
class service_pace
{
public:
    void review(const load_reading& before, const load_reading& now) noexcept;

    /// How many tasks so many workers take from the queue in `span`: any number, until it knows.
    std::uint64_t tasks_in(duration span, std::size_t workers) const noexcept;

private:
    struct stretch
    {
        double tasks = 0;
        double work = 0; // in seconds of one worker
        bool precedes_lull = false;
    };

    std::array<stretch, 16> past_{}; // newest first; a task has ended in each
    double work_since_ = 0;
    double work_per_task_ = 0;
};

} // namespace spillway::detail
