// SPDX-License-Identifier: BSL-1.0

#include "state/load_sample.hpp"

#include <chrono>
#include <cmath>

namespace spillway::detail {

load_sample load_sample::between(const load_reading& before, const load_reading& now) noexcept
{
    using seconds = std::chrono::duration<double>;
    load_sample sample;
    sample.time = seconds(now.time - before.time).count();
    sample.busy_time = sample.time * static_cast<double>(now.busy);
    sample.waiting_time = sample.time * static_cast<double>(now.backlog);
    sample.offered = static_cast<double>(now.offered - before.offered);
    sample.turned_away = static_cast<double>(now.turned_away - before.turned_away);
    sample.ended = static_cast<double>(now.ended - before.ended);
    sample.overran = static_cast<double>(now.overran - before.overran);

    // One look says little about tasks that come and go many times between two.
    constexpr double many_turnovers = 4;
    if (now.backlog == 0 && sample.ended > many_turnovers * static_cast<double>(now.workers))
        sample.busy_time = (now.run_time.sum - before.run_time.sum).count();

    for (std::size_t i = 0; i < histogram::bounds.size(); ++i) {
        const auto runs = static_cast<double>(now.run_time.buckets[i] - before.run_time.buckets[i]);
        const double each = seconds(histogram::bounds[i]).count();
        sample.runs += runs;
        sample.run_sum += runs * each;
        sample.run_squares += runs * each * each;
    }
    return sample;
}

void load_sample::add(const load_sample& other, double weight) noexcept
{
    using self = load_sample;
    for (const auto sum :
         {&self::time, &self::busy_time, &self::waiting_time, &self::offered, &self::turned_away,
          &self::ended, &self::overran, &self::runs, &self::run_sum, &self::run_squares})
        this->*sum += weight * other.*sum;
}

bool load_sample::is_bound_by(std::size_t limit) const noexcept
{
    constexpr double nearly_all = 0.9;
    constexpr double many_refusals = 0.1; // with a short queue, workers idle even under overload
    return busy() > nearly_all * static_cast<double>(limit) ||
           turned_away > many_refusals * offered;
}

bool load_sample::are_many_late() const noexcept
{
    constexpr double many = 0.2, several = 5;
    return late_share() > many && overran >= several;
}

bool load_sample::is_ample() const noexcept
{
    constexpr double ample_time = 2, ample_tasks = 200;
    return time > ample_time && ended > ample_tasks;
}

double load_sample::error() const noexcept
{
    return std::sqrt(relative_variance() / independent_tasks());
}

double load_sample::error_against(const load_sample& other) const noexcept
{
    const double variance = (runs > other.runs ? *this : other).relative_variance();
    return std::sqrt(variance / independent_tasks() + variance / other.independent_tasks());
}

// Tasks that run close together share the machine's own noise.
double load_sample::independent_tasks() const noexcept
{
    constexpr double most_a_second = 5000;
    return std::min(in_time(), most_a_second * time);
}

double load_sample::relative_variance() const noexcept
{
    constexpr double least = 0.25; // the buckets are too coarse to show less
    constexpr double guess = 0.5;
    constexpr double weight_of_guess = 10;
    const double seen = run_sum > 0 ? run_squares * runs / (run_sum * run_sum) - 1 : 0;
    return std::max((seen * runs + guess * weight_of_guess) / (runs + weight_of_guess), least);
}

} // namespace spillway::detail
