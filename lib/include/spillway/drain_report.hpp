// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/task.hpp>

#include <cstddef>
#include <vector>

namespace spillway {

/// How a drain ended.
struct drain_report
{
    /// Whether all work was done within the grace period.
    bool finished = false;

    /// The `try_post` tasks that did not run, oldest first.
    std::vector<task> not_run;

    /// Queued tasks whose futures and awaiters got `operation_aborted`.
    std::size_t aborted = 0;

    /// Handlers that came through the executor and are still queued.
    std::size_t handlers_left = 0;

    /// Tasks that were asked to stop, and had not yet returned.
    std::size_t still_running = 0;
};

} // namespace spillway
