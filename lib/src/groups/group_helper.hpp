// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "run/core.hpp"

#include <spillway/detail/group_state.hpp>

namespace spillway::detail {

/// A thread's wait for a group whose last tasks are not on its own shelf. If it is one of the
/// pool's, it runs those that it can find, and the tasks of the groups inside them, but nothing
/// else: any other might wait in turn for this thread.
class group_helper final : private listener
{
public:
    explicit group_helper(group_state& group) noexcept;

    /// Returns what the group's `wait` throws, if anything.
    std::exception_ptr wait();

private:
    void on_end(std::exception_ptr error) noexcept override;

    group_task_ptr find_fork(bool searches) const noexcept;
    bool run_queued_job();
    bool help(bool searches);
    void spin();

    group_state& group_;
    core& pool_;
    const bool can_help_;
    std::exception_ptr result_;
    event ended_;
};

} // namespace spillway::detail
