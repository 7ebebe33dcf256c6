// SPDX-License-Identifier: BSL-1.0

#include "state/service_pace.hpp"

#include "state/growth.hpp"

#include <algorithm>
#include <utility>

namespace spillway::detail {

void service_pace::review(const load_reading& before, const load_reading& now) noexcept
{
    using seconds = std::chrono::duration<double>;
    const auto ended = static_cast<double>(now.ended - before.ended);

    // The run times of tasks that have ended would not show a stall, or what a switch costs.
    const bool were_all_busy = (before.backlog > 0 && now.backlog > 0) ||
                               (ended == 0 && before.busy > 0 && before.busy >= now.workers);
    if (were_all_busy)
        work_since_ += static_cast<double>(now.busy) * seconds(now.time - before.time).count();
    else
        work_since_ = std::max(work_since_, (now.run_time.sum - before.run_time.sum).count());
    if (ended > 0) {
        std::shift_right(past_.begin(), past_.end(), 1);
        past_.front() = {ended, std::exchange(work_since_, 0)};
    }

    // Several stretches, as a worker may have had no processor for the whole of one.
    constexpr std::size_t fewest_stretches = 6;
    constexpr double fewest_tasks = 32;
    stretch recent{0, work_since_};
    for (std::size_t i = 0; i < past_.size(); ++i) {
        if (i >= fewest_stretches && recent.tasks >= fewest_tasks)
            break;
        recent.tasks += past_[i].tasks;
        recent.work += past_[i].work;
    }
    // What has ended lately says little once nothing has for longer than all that took.
    if (2 * work_since_ > recent.work)
        recent = {1, work_since_};
    work_per_task_ = recent.work / std::max(recent.tasks, 1.0);
}

std::uint64_t service_pace::tasks_in(duration span, std::size_t workers) const noexcept
{
    const double work = std::chrono::duration<double>(span).count() *
                        static_cast<double>(std::max<std::size_t>(workers, 1));
    if (work < 0)
        return 0;
    if (work >= work_per_task_ * static_cast<double>(limits::unbounded))
        return limits::unbounded;
    return static_cast<std::uint64_t>(work / work_per_task_);
}

} // namespace spillway::detail
