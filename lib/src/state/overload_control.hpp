// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/growth.hpp"
#include "state/load_reading.hpp"
#include "state/run_forecast.hpp"
#include "state/service_pace.hpp"
#include "state/thread_controller.hpp"

#include <spillway/options.hpp>

#include <optional>

namespace spillway::detail {

/// Turns readings of a pool into its limits of the moment: how many threads may run tasks, how many
/// tasks may wait, and which would start too late. It sleeps while the pool is idle.
class overload_control
{
public:
    /// `settings` has its thread counts filled in. Adaptive growth starts from `threads`.
    void configure(const options& settings, std::size_t threads) noexcept;

    /// Whether it needs readings for any task, and not only for those with deadlines.
    bool governs_pool() const noexcept { return controller_ || max_wait_; }

    bool is_awake() const noexcept { return is_awake_; }
    void wake() noexcept { is_awake_ = true; }

    /// For a pool that does not run. What happens until the next review is not measured.
    void suspend() noexcept;

    std::optional<limit_change> review(const load_reading& now) noexcept;
    time_point next_review() const noexcept;

    /// `bounds`, tightened for a pool that has so many workers. The limit on threads leaves out the
    /// reserved ones.
    limits applied_to(limits bounds, std::size_t workers) const noexcept;

    /// Whether so many tasks of one key are all that the bound in time allows.
    bool is_too_long_for_one_worker(std::uint64_t tasks) const noexcept;

    std::optional<std::size_t> chosen_threads() const noexcept;

    /// A task that was queued before this time has waited far past the bound in time.
    std::optional<time_point> stale_before() const noexcept;

    run_forecast& forecast() noexcept { return forecast_; }

    /// Whether a task that has so many `ahead` of it is unlikely to finish in the time `left`.
    bool is_hopeless(duration left, std::uint64_t ahead, std::size_t workers,
                     duration most_needed = duration::max()) const noexcept;

private:
    std::optional<duration> max_wait_;
    std::optional<thread_controller> controller_;
    std::size_t least_threads_ = 0;
    std::size_t most_threads_ = 0;
    service_pace pace_;
    run_forecast forecast_;

    load_reading last_;
    time_point running_since_ = never;
    time_point last_work_{};
    bool is_awake_ = false;
};

} // namespace spillway::detail
