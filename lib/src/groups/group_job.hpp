// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "run/group_task.hpp"

#include <spillway/detail/job.hpp>

#include <memory>

namespace spillway::detail {

/// A task of a group that goes through the pool's queue, and so within its bound.
class group_job final : public job
{
public:
    /// The task has entered its group, and this sees to its leaving. Under `route::async` it does
    /// not wait for room, and lets go of `notice` when there is some.
    static void queue(group_task_ptr task, route way, bool is_follow_up,
                      std::shared_ptr<void> notice = nullptr);

    /// If it has not started.
    void withdraw() noexcept;

    // Guarded by its group's lock.
    loose_hook hook;
    bool has_ended = false;

private:
    group_job(group_task_ptr task, const std::shared_ptr<void>& notice) noexcept;

    void invoke(const std::stop_token&) override;
    void destroy_function() noexcept override { task_.reset(); }
    void deliver(job_ptr self) noexcept override;
    std::shared_ptr<void> admission_notice() noexcept override { return notice_.lock(); }

    group_state& group_;
    group_task_ptr task_;
    std::weak_ptr<void> notice_;
};

using group_job_list = loose_list<group_job, &group_job::hook>;

} // namespace spillway::detail
