// SPDX-License-Identifier: BSL-1.0

#include "state/limit_search.hpp"

#include <algorithm>
#include <cmath>

namespace spillway::detail {

std::optional<limit_trial> limit_search::next_trial(std::size_t chosen,
                                                    const load_sample& base) noexcept
{
    const bool can_rise = chosen < most_ && base.waiting_time + base.turned_away > 0;
    const bool can_fall = chosen > least_ && is_worth_lowering(chosen, base);
    if (rest_for_ > 0 || !(can_rise || can_fall))
        return std::nullopt;
    const bool is_upward = can_rise && (is_upward_ || !can_fall);

    // The narrowest step is one that about a second's tasks can judge.
    constexpr double errors_in_step = 3, finest = 0.08, coarsest = 0.6;
    narrowest_ = std::clamp(errors_in_step / std::sqrt(base.ended / base.time), finest, coarsest);

    const auto from = static_cast<double>(chosen);
    const double to = is_upward ? higher_limit(from, base) : lower_limit(from);
    const limit_trial trial(chosen, std::clamp(static_cast<std::size_t>(to), least_, most_), base);
    return trial.is_ready() ? std::optional(trial) : std::nullopt;
}

void limit_search::note_success(const limit_trial& trial) noexcept
{
    if (trial.shows_harm())
        note_harm();
    narrow_failures_ = 0;
    is_upward_ = trial.is_upward();
    if (trial.useful_limit() != trial.limit()) {
        constexpr double doubt_of_knee = 0.4;
        start(true, std::max(doubt_of_knee * trial.width(), narrowest_));
    } else if (++successes_ > 1) {
        step_of(trial) = std::min(2 * step_of(trial), widest);
    }
}

void limit_search::note_failure(const limit_trial& trial) noexcept
{
    if (trial.shows_harm())
        note_harm();
    double& step = step_of(trial);
    const bool was_narrow = step <= narrowest_ || trial.is_by_one();
    if (was_narrow && ++narrow_failures_ > 1) {
        constexpr double longest_rest = 10; // times the trial's length
        rest_for_ = (trial.seen().time + trial.seen().run_time()) *
                    std::min(std::exp2(narrow_failures_ - 1), longest_rest);
    }

    // Far above the knee, only a wide step down shows anything.
    const bool was_in_doubt =
        !trial.is_upward() && trial.score() > 0 && step < doubling && !is_wary();
    step =
        std::clamp(was_in_doubt ? 2 * step : std::min(step, trial.width()) / 2, narrowest_, widest);
    // A wide step up that did no harm may have jumped over a gain.
    const bool may_have_missed = !was_narrow && trial.width() > cautious && !trial.shows_harm();
    is_upward_ = !trial.is_upward() || may_have_missed;
    successes_ = 0;
}

void limit_search::note_time(double seconds) noexcept
{
    rest_for_ -= seconds;
    wary_for_ -= seconds;
}

void limit_search::start_over() noexcept
{
    start(!is_wary(), is_wary() ? cautious : widest);
}

void limit_search::expect_growth() noexcept
{
    if (is_wary())
        return;
    is_upward_ = true;
    narrow_failures_ = 0;
    rest_for_ = 0;
}

void limit_search::expect_cut() noexcept
{
    if (narrow_failures_ > 1)
        return; // it has been tried
    is_upward_ = false;
    step_down_ = std::max(step_down_, cautious);
}

void limit_search::start(bool is_upward, double step) noexcept
{
    is_upward_ = is_upward;
    step_up_ = step_down_ = step;
    successes_ = narrow_failures_ = 0;
    rest_for_ = 0;
}

// A few threads at a low rate take long to judge, and to save one of them is worth little.
bool limit_search::is_worth_lowering(std::size_t chosen, const load_sample& base) noexcept
{
    constexpr std::size_t few_threads = 6;
    constexpr double low_rate = 100;
    return chosen > few_threads || base.ended >= low_rate * base.time || base.is_ample() ||
           base.are_many_late();
}

double& limit_search::step_of(const limit_trial& trial) noexcept
{
    return trial.is_upward() ? step_up_ : step_down_;
}

double limit_search::higher_limit(double chosen, const load_sample& base) const noexcept
{
    // Threads that the arrivals could not keep busy would prove nothing.
    const double usable = std::max(base.demand() + 2 * std::sqrt(base.demand()), 1.5 * chosen);
    return std::max(std::round(std::min(chosen * std::exp(step_up_), usable)), chosen + 1);
}

double limit_search::lower_limit(double chosen) const noexcept
{
    return std::min(std::round(chosen / std::exp(std::min(step_down_, doubling))), chosen - 1);
}

} // namespace spillway::detail
