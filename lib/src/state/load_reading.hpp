// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>
#include <spillway/stats.hpp>

#include <cstddef>
#include <cstdint>

namespace spillway::detail {

/// One look at a pool, for overload control.
struct load_reading
{
    /// How often one is taken while the pool has work. It may come late.
    static constexpr duration interval = std::chrono::milliseconds(5);

    time_point time{};

    // Since the pool was made.
    std::uint64_t offered = 0;
    std::uint64_t turned_away = 0; ///< For lack of a worker: they met the policy, or expired.
    std::uint64_t ended = 0;       ///< Workers ran them.
    std::uint64_t failed = 0;      ///< Of those, the ones that threw.
    std::uint64_t overran = 0;     ///< Of those, failed or not, the ones that passed a deadline.
    histogram run_time = {};

    // At this moment.
    std::size_t workers = 0;   ///< That have started, and that the limit lets run tasks.
    std::size_t busy = 0;      ///< That have a task: more than `workers` just after a cut.
    std::uint64_t backlog = 0; ///< Tasks that have no worker, with those that wait for room.
};

} // namespace spillway::detail
