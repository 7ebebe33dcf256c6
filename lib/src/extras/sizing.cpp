// SPDX-License-Identifier: BSL-1.0
#include <spillway/sizing.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ostream>
#include <sstream>
#include <stdexcept>

namespace spillway::sizing {
namespace {

template <class Value>
void require(bool holds, const char* name, Value value, const char* rule)
{
    if (holds)
        return;
    std::ostringstream message;
    message << "spillway::sizing: " << name << " is " << value << ", but must be " << rule;
    throw std::invalid_argument(message.str());
}

std::size_t at_least_one(const char* name, std::size_t value)
{
    // A negative number that was converted to std::size_t is shown as it was written.
    const auto written = static_cast<std::ptrdiff_t>(value);
    require(written > 0, name, written, "at least 1");
    return value;
}

double positive(const char* name, double value)
{
    require(std::isfinite(value) && value > 0, name, value, "finite and above 0");
    return value;
}

double not_negative(const char* name, double value)
{
    require(std::isfinite(value) && value >= 0, name, value, "finite and not negative");
    return value;
}

// Decimal times are inexact in binary: 100 x 0.07 comes to 7.000000000000001, which is 7 threads.
double without_rounding_error(double value)
{
    const double nearest = std::round(value);
    return std::abs(value - nearest) <= nearest * 1e-12 ? nearest : value;
}

std::size_t to_count(double whole)
{
    require(whole < static_cast<double>(std::numeric_limits<std::ptrdiff_t>::max()), "the result",
            whole, "small enough to be a count");
    return static_cast<std::size_t>(whole);
}

std::size_t whole_threads(double threads)
{
    return to_count(std::max(1.0, std::ceil(without_rounding_error(threads))));
}

} // namespace

std::size_t threads_for_cpu_work(std::size_t cpus)
{
    return at_least_one("cpus", cpus) + 1;
}

std::size_t threads_for_io_work(seconds wait, seconds compute, std::size_t cpus)
{
    const double ratio = not_negative("wait", wait.count()) / positive("compute", compute.count());
    return whole_threads(static_cast<double>(at_least_one("cpus", cpus)) * (1 + ratio));
}

double max_rate(std::size_t threads, seconds task_time)
{
    return static_cast<double>(at_least_one("threads", threads)) /
           positive("task_time", task_time.count());
}

rate_plan threads_for_rate(double tasks_per_second, seconds task_time,
                           std::optional<std::size_t> downstream_limit)
{
    const auto needed = whole_threads(positive("tasks_per_second", tasks_per_second) *
                                      positive("task_time", task_time.count()));
    const auto threads =
        std::min(needed, at_least_one("downstream_limit", downstream_limit.value_or(needed)));
    return {threads, needed, tasks_per_second, max_rate(threads, task_time)};
}

std::ostream& operator<<(std::ostream& out, const rate_plan& plan)
{
    // A fraction of a task matters only at low rates, or when the target is met only with it.
    const double whole = std::floor(without_rounding_error(plan.max_rate));
    const bool exact = whole < 10 || (plan.meets_target() && whole < plan.target_rate);
    out << plan.threads << (plan.threads == 1 ? " thread carries " : " threads carry ")
        << (exact ? plan.max_rate : whole) << " tasks a second, ";
    if (plan.meets_target())
        return out << "enough for " << plan.target_rate;
    return out << "not " << plan.target_rate << ", which takes " << plan.threads_needed;
}

std::size_t capacity_for_wait(seconds tolerable_wait, seconds task_time, std::size_t threads)
{
    const double tasks =
        not_negative("tolerable_wait", tolerable_wait.count()) * max_rate(threads, task_time);
    return to_count(std::floor(without_rounding_error(tasks)));
}

} // namespace spillway::sizing
