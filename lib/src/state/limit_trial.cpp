// SPDX-License-Identifier: BSL-1.0

#include "state/limit_trial.hpp"

#include <algorithm>
#include <cmath>

namespace spillway::detail {

limit_trial::limit_trial(std::size_t from, std::size_t to, const load_sample& base) noexcept
    : from_(from), to_(to), base_(base)
{
}

bool limit_trial::is_ready() const noexcept
{
    // A step down must show that nothing is lost, which takes more tasks than to show a gain.
    constexpr double long_enough = 0.5; // seconds
    const double errors_in_step = is_upward() || base_.time > long_enough ? 4 : 12;
    return errors_in_step * base_.error() <= width() || base_.is_ample();
}

limit_trial::verdict limit_trial::add(const load_sample& sample, bool is_settled) noexcept
{
    if (!is_settled) {
        constexpr double several = 3;
        if (!is_upward() || sample.late_share() <= 0.5 || sample.overran < several)
            return verdict::open;
        seen_ = sample;
        return verdict::no_better;
    }
    seen_.add(sample);

    constexpr double few_late = 0.1;
    if (is_upward() && score() > 0 && !seen_.is_bound_by(to_) && seen_.late_share() < few_late)
        return judge_slack();

    constexpr double likely = 0.7, unlikely = -1.5;
    if (score() > (is_spent() ? likely : clearly))
        return verdict::better;
    return is_spent() || score() < unlikely ? verdict::no_better : verdict::open;
}

// The backlog may only have moved into the dependency, which takes a while to show.
limit_trial::verdict limit_trial::judge_slack() const noexcept
{
    constexpr double beyond_doubt = 3, turnovers = 4;
    const double slowing = std::log(seen_.cost() / base_.cost());
    const double crowding = std::log(seen_.busy() / base_.busy());
    if (slowing > std::max(beyond_doubt * error(), (1 - least_elasticity) * crowding))
        return verdict::no_better;
    return seen_.ended < turnovers * static_cast<double>(to_) ? verdict::open : verdict::keeps_up;
}

// Whether more tasks would add little. A step down that looks good costs nothing, and so gets
// longer.
bool limit_trial::is_spent() const noexcept
{
    const double errors_in_step = !is_upward() && score() > 0 ? 12 : 7;
    constexpr double far_more_exact = 2.5;
    return errors_in_step * seen_.error() <= width() ||
           far_more_exact * seen_.error() <= base_.error() || seen_.is_ample();
}

double limit_trial::width() const noexcept
{
    return std::abs(step());
}

bool limit_trial::shows_harm() const noexcept
{
    return is_upward() ? -gain() > clearly * error() || seen_.late_share() > 0.5
                       : gain() > clearly * error();
}

double limit_trial::score() const noexcept
{
    return (gain() - least_elasticity * step()) / error();
}

// Throughput grows in step with the threads up to the knee, so the gain says where that is.
std::size_t limit_trial::useful_limit() const noexcept
{
    constexpr double wide = 0.3;
    constexpr double margin = 1.1;
    const double knee = static_cast<double>(from_) * std::exp(gain() + error()) * margin;
    const bool falls_short = is_upward() && width() > wide && knee + 1 < static_cast<double>(to_);
    return falls_short ? static_cast<std::size_t>(std::lround(knee)) : to_;
}

double limit_trial::step() const noexcept
{
    return std::log(static_cast<double>(to_) / static_cast<double>(from_));
}

// The logarithm of the ratio of throughputs with every worker busy, which chance in the arrivals
// does not touch.
double limit_trial::gain() const noexcept
{
    return step() - std::log(seen_.cost() / base_.cost());
}

} // namespace spillway::detail
