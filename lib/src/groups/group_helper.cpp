// SPDX-License-Identifier: BSL-1.0

#include "groups/group_helper.hpp"

#include "base/spin_habit.hpp"
#include "groups/group_runner.hpp"
#include "run/intake.hpp"
#include "run/wait_graph.hpp"

#include <algorithm>

namespace spillway::detail {

group_helper::group_helper(group_state& group) noexcept
    : group_(group), pool_(group.target()), can_help_(pool_.is_run_by_this_thread())
{
}

void group_helper::on_end(std::exception_ptr error) noexcept
{
    result_ = std::move(error);
    ended_.set();
}

group_task_ptr group_helper::find_fork(bool searches) const noexcept
{
    const auto is_wanted = [this](const group_task& task) {
        return task.group == &group_ || task.group->ancestor_ == &group_;
    };
    group_task_ptr found;
    if (pool_.sched.is_paused())
        return found;
    pool_.forks.find([&](shelf& each) {
        return (found = each.take(shelf::end::oldest, searches, is_wanted)) != nullptr;
    });
    return found;
}

bool group_helper::run_queued_job()
{
    group_affairs* const affairs = group_.affairs_.load(std::memory_order_acquire);
    while (const auto next = affairs ? affairs->take_job() : nullptr) {
        if (next->host_pool.load(std::memory_order_acquire) && run_if_queued(pool_, *next))
            return true;
        if (next->verdict.load(std::memory_order_acquire) ==
            queue_node::unclaimed) { // on its way in
            if (!affairs->add_job(*next))
                next->withdraw();
            break;
        }
    }
    return false;
}

bool group_helper::help(bool searches)
{
    if (!can_help_)
        return false;
    if (group_task_ptr found = find_fork(searches)) {
        group_runner::run(std::move(found), true);
        return true;
    }
    return run_queued_job();
}

void group_helper::spin()
{
    thread_local constinit spin_habit habit;
    group_task_ptr found;
    const auto is_over = [&] {
        back_off(1); // each look takes a cache line from the worker that it waits for
        return !group_.has_pending() || (can_help_ && (found = find_fork(false)));
    };
    while (group_.has_pending()) {
        if (help(false))
            continue;
        if (!habit.wants_to_spin() || !habit.spin(is_over))
            return;
        if (found)
            group_runner::run(std::move(found), true);
    }
}

std::exception_ptr group_helper::wait()
{
    using namespace std::chrono_literals;
    spin();
    if (!group_.has_pending() && !group_.affairs_.load(std::memory_order_acquire))
        return nullptr;

    if (pool_.is_driven_by_this_thread()) {
        const std::lock_guard no_step(pool_.manual->turn);
        while (help(true)) {
        }
        if (group_.has_pending())
            pool_.refuse_to_block("a wait for a group");
    }

    // Nobody tells it of a new task that it could help with, so it looks from time to time.
    group_.affairs().listen(*this);
    for (duration pause = 50us; !ended_.is_set(); pause = std::min<duration>(2 * pause, 4ms)) {
        while (!ended_.is_set() && help(true))
            pause = 25us;
        const wait_edge edge(pool_, wait_edge::any_worker);
        ended_.wait_until(can_help_ ? now() + pause : never);
    }
    return std::move(result_);
}

} // namespace spillway::detail
