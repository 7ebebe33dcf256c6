// SPDX-License-Identifier: BSL-1.0

#include "state/thread_controller.hpp"

#include <algorithm>
#include <utility>

namespace spillway::detail {

thread_controller::thread_controller(std::size_t, std::size_t most, std::size_t start) noexcept
    : most_(most), limit_(start)
{
}

// So far it only grows, while tasks wait.
std::optional<limit_change> thread_controller::review(const load_reading&,
                                                      const load_reading& now) noexcept
{
    if (now.backlog == 0 || limit_ == most_)
        return std::nullopt;
    ++limit_;
    return limit_change{limit_ - 1, limit_, limit_change::cause::bursts};
}

std::size_t thread_controller::chosen() const noexcept
{
    return limit_;
}

std::size_t thread_controller::allowed() const noexcept
{
    return limit_;
}

time_point thread_controller::next_idle_review() const noexcept
{
    return never;
}

} // namespace spillway::detail
