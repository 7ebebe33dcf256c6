// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/time.hpp>

#include <optional>
#include <string>
#include <thread>

namespace spillway {

/// What is shown of a task or an I/O handler that is running.
struct task_summary
{
    /// Its `label`, or else `file:line` of its call. Empty for a handler that has no label.
    std::string label;
    std::string tenant;
    duration age{}; ///< Since it started, to within a few milliseconds.
    std::thread::id thread;
    int thread_number = 0;  ///< As Linux, `top -H` and debuggers know the thread.
    bool on_caller = false; ///< It runs on its caller, or inside a call that waits for it.
};

/// See `pool::running`.
struct running_task : task_summary
{
    /// The innermost; of a stackful coroutine, its executor's. Read it with `context_slot::get`.
    spillway::context context;
};

/// What `before_task` and `after_task` can know of their task.
struct task_details
{
    std::string label;       ///< As in `task_summary`.
    duration queue_wait{};   ///< Zero for one that runs on its caller.
    bool is_handler = false; ///< It came through an executor, as a coroutine's steps do.
};

/// From `options::before_task` until `after_task` has returned; otherwise nothing.
SPILLWAY_DECL std::optional<task_details> current_task();

} // namespace spillway
