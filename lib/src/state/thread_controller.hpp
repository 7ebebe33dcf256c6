// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_reading.hpp"

#include <spillway/limit_change.hpp>

#include <cstddef>
#include <optional>

namespace spillway::detail {

/// Finds the number of threads that gives the most throughput with the fewest.
class thread_controller
{
public:
    /// `1 <= least < most`. It starts at `start`, which is within them.
    thread_controller(std::size_t least, std::size_t most, std::size_t start) noexcept;

    /// `before` is the last call's `now`, unless the pool was held in between.
    std::optional<limit_change> review(const load_reading& before,
                                       const load_reading& now) noexcept;

    /// The limit that it has settled on.
    std::size_t chosen() const noexcept;

    /// How many may run tasks until the next review. It differs from `chosen` during a trial.
    std::size_t allowed() const noexcept;

    /// When it wants a review even if the pool stays idle; or `never`.
    time_point next_idle_review() const noexcept;

private:
    std::size_t most_;
    std::size_t limit_;
};

} // namespace spillway::detail
