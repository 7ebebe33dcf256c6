// SPDX-License-Identifier: BSL-1.0

#include "state/overload_control.hpp"

#include <algorithm>

namespace spillway::detail {

void overload_control::configure(const options& settings, std::size_t threads) noexcept
{
    max_wait_ = settings.queue.max_wait();
    const limits bounds = limits_of(settings);
    const std::size_t least = std::max<std::size_t>(bounds.core_threads, 1);
    const std::size_t most = bounds.max_threads - bounds.reserved_threads;
    if (settings.growth != growth_order::adaptive) {
        controller_.reset();
    } else if (!controller_ || least != least_threads_ || most != most_threads_) {
        least_threads_ = least;
        most_threads_ = most;
        const std::size_t start = chosen_threads().value_or(threads);
        controller_.emplace(least, most_threads_, std::clamp(start, least, most_threads_));
    }
}

void overload_control::suspend() noexcept
{
    is_awake_ = false;
    running_since_ = never;
}

std::optional<limit_change> overload_control::review(const load_reading& now) noexcept
{
    // Long enough that a trickle of tasks need not wake it for each.
    constexpr duration wakefulness = std::chrono::milliseconds(100);

    std::optional<limit_change> change;
    if (running_since_ == never)
        last_.time = running_since_ = now.time;
    else if (controller_)
        change = controller_->review(last_, now);
    pace_.review(last_, now);
    forecast_.review();

    if (now.busy > 0 || now.backlog > 0 || now.offered != last_.offered)
        last_work_ = now.time;
    is_awake_ = now.time - last_work_ < wakefulness;
    last_ = now;
    return change;
}

time_point overload_control::next_review() const noexcept
{
    if (is_awake_)
        return last_.time + load_reading::interval;
    return controller_ ? controller_->next_idle_review() : never;
}

limits overload_control::applied_to(limits bounds, std::size_t workers) const noexcept
{
    if (controller_)
        bounds.thread_limit = controller_->allowed();
    else if (bounds.reserved_threads > 0)
        bounds.thread_limit = bounds.max_threads - bounds.reserved_threads;
    if (max_wait_) {
        const std::size_t allowed = std::min(workers, bounds.thread_limit);
        bounds.capacity = std::min(bounds.capacity, pace_.tasks_in(*max_wait_, allowed));
    }
    return bounds;
}

bool overload_control::is_too_long_for_one_worker(std::uint64_t tasks) const noexcept
{
    return max_wait_ && tasks >= pace_.tasks_in(*max_wait_, 1);
}

std::optional<std::size_t> overload_control::chosen_threads() const noexcept
{
    return controller_ ? std::optional(controller_->chosen()) : std::nullopt;
}

std::optional<time_point> overload_control::stale_before() const noexcept
{
    // The time for which the pool was held does not count.
    if (!max_wait_ || (last_.time - running_since_) / 2 < *max_wait_)
        return std::nullopt;
    return last_.time - 2 * *max_wait_;
}

bool overload_control::is_hopeless(duration left, std::uint64_t ahead, std::size_t workers,
                                   duration most_needed) const noexcept
{
    if (forecast_.time_needed() == duration())
        return false;
    const duration needed = std::min(forecast_.time_needed(), most_needed);
    return left < needed || pace_.tasks_in(left - needed, workers) < ahead;
}

} // namespace spillway::detail
