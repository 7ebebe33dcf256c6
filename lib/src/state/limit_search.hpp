// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/limit_trial.hpp"
#include "state/load_sample.hpp"

#include <cstddef>
#include <optional>

namespace spillway::detail {

/// Which limit to try next, and when. Steps widen while trials succeed and narrow when they fail,
/// and the narrowest grow rare. A step is the logarithm of a ratio of limits.
class limit_search
{
public:
    limit_search(std::size_t least, std::size_t most) noexcept : least_(least), most_(most) {}

    std::optional<limit_trial> next_trial(std::size_t chosen, const load_sample& base) noexcept;

    void note_success(const limit_trial& trial) noexcept;
    void note_failure(const limit_trial& trial) noexcept;
    void note_time(double seconds) noexcept;

    /// More threads have got less done.
    void note_harm() noexcept { wary_for_ = memory_of_harm; }
    bool is_wary() const noexcept { return wary_for_ > 0; }

    /// What it has found no longer holds.
    void start_over() noexcept;

    /// The limit was halved blindly, and may now be too low.
    void follow_cut() noexcept { start(true, doubling); }

    /// The pool has workers to spare, so that its next need will be for more.
    void expect_growth() noexcept;

    /// Many tasks overrun, which fewer threads may cure.
    void expect_cut() noexcept;

private:
    static constexpr double doubling = 0.693;
    static constexpr double widest = 2 * doubling;
    static constexpr double cautious = doubling / 2;
    static constexpr double memory_of_harm = 30; // seconds

    static bool is_worth_lowering(std::size_t chosen, const load_sample& base) noexcept;

    void start(bool is_upward, double step) noexcept;
    double& step_of(const limit_trial& trial) noexcept;
    double higher_limit(double chosen, const load_sample& base) const noexcept;
    double lower_limit(double chosen) const noexcept;

    std::size_t least_;
    std::size_t most_;
    bool is_upward_ = true; // where there is a choice
    double step_up_ = widest;
    double step_down_ = widest;
    double narrowest_ = 0;
    int successes_ = 0;       // in a row
    int narrow_failures_ = 0; // since the last success
    double rest_for_ = 0;
    double wary_for_ = 0;
};

} // namespace spillway::detail
