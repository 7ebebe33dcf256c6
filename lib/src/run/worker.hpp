// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_habit.hpp"
#include "base/timing.hpp"
#include "queue/task_queue.hpp"
#include "run/flood_patience.hpp"
#include "run/local_values.hpp"
#include "run/shelf.hpp"
#include "scheduler/arrival.hpp"
#include "state/worker_state.hpp"

#include <boost/thread/thread_only.hpp>

#include <optional>

namespace spillway::detail {

/// One thread of a pool. What it adds to `worker_state` is its own thread's alone, once `wakeup`
/// has first been set.
struct alignas(cache_line) worker : worker_state
{
    worker(core& owner, std::uint64_t number) noexcept;

    core* const owner;
    const std::uint64_t number;
    boost::thread thread;
    event wakeup;
    std::optional<place> first_task; ///< It was started for this one, which `reader` pins.

    task_queue::reader reader;
    task_display display;
    run_timer timer{shown.busy_since, display};
    local_values locals;
    shelves::loan forks;        ///< From its first.
    std::size_t spare_work = 0; ///< Tracked work that has ended here and is not yet subtracted.
    poster posts_as = poster::worker;
    bool runs_errand = false;
    bool ran_own_handler = false; ///< What Asio has just run was a pump, a marker or a probe.

    /// Its own posts below this ticket have no marker, and so run before Asio's next handler.
    std::uint64_t due_below = 0;

    spin_habit task_habit;
    spin_habit io_habit;
    flood_patience patience;
    unsigned vain_looks = 0;   ///< At a task that is not yet built.
    time_point last_task{};    ///< When its last pump that ran one ended.
    bool left_backlog = false; ///< That pump did so.
};

} // namespace spillway::detail
