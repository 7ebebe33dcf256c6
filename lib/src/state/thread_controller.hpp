// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/headroom.hpp"
#include "state/limit_decay.hpp"
#include "state/limit_search.hpp"
#include "state/limit_trial.hpp"
#include "state/load_reading.hpp"
#include "state/load_window.hpp"
#include "state/recent_load.hpp"
#include "state/stall_relief.hpp"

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
    using cause = limit_change::cause;

    /// A run of cuts for overruns.
    struct retreat
    {
        std::size_t limit; ///< Before the first.
        double run_time;   ///< At the last.
    };

    void review_stall(const load_reading& before, const load_reading& now) noexcept;
    void review_sample(const load_sample& sample, bool is_settled) noexcept;
    void review_trial(const load_sample& sample, bool is_settled) noexcept;
    bool review_overruns(const load_sample& sample) noexcept;
    void review_chosen(const load_sample& sample) noexcept;

    /// Both end any trial. Only `move` forgets what was measured under the old limit.
    void set_limit(std::size_t limit, cause why) noexcept;
    void move(std::size_t limit, cause why) noexcept;
    void end_trial() noexcept;

    std::size_t least_;
    std::size_t most_;
    std::size_t chosen_;
    cause why_{};

    load_window window_;
    recent_load recent_;
    limit_search search_;
    std::optional<limit_trial> trial_;
    std::optional<retreat> retreat_;
    headroom headroom_;
    stall_relief relief_;
    limit_decay decay_;
};

} // namespace spillway::detail
