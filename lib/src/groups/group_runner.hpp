// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "groups/group_affairs.hpp"
#include "groups/group_frame.hpp"
#include "run/core.hpp"

namespace spillway::detail {

/// How a group's task runs.
class group_runner
{
public:
    /// In its context and its frames.
    BOOST_FORCEINLINE static outcome call(group_task& task) noexcept
    {
        group_state& group = *task.group;
        if (group.is_cancelled()) [[unlikely]] {
            task.discard();
            return outcome::cancelled;
        }
        const task_type& type = *std::exchange(task.type, nullptr);
        try {
            type.run(task.storage());
        } catch (...) {
            const outcome ending = group.affairs().judge();
            group.affairs().fail(std::current_exception());
            return ending;
        }
        return type.takes_stop_token && group.is_cancelled() ? group.affairs().judge()
                                                             : outcome::completed;
    }

    /// For one that has come from a shelf.
    BOOST_FORCEINLINE static outcome run(group_task_ptr task, bool is_fetched) noexcept
    {
        group_state& group = *task->group;
        outcome ending{};
        {
            const task_frame frame(&group.target());
            const group_frame inside(group, is_fetched);
            ending = call_in_context(*task);
        }
        if (worker* const self = this_thread.self; self && self->forks)
            self->forks->keep_memory(std::move(task));
        group.leave();
        return ending;
    }

    /// For one that has come from a shelf, and that the pool will not run.
    static void abort(group_task_ptr task, error_code reason) noexcept
    {
        group_state& group = *task->group;
        task.reset();
        group.affairs().cancel(reason, true);
        group.leave();
    }

private:
    BOOST_FORCEINLINE static outcome call_in_context(group_task& task) noexcept
    try {
        const context_scope scope(std::move(task.values));
        return call(task);
    } catch (...) { // from a propagator
        task.discard();
        task.group->affairs().fail(std::current_exception());
        return outcome::failed;
    }
};

} // namespace spillway::detail
