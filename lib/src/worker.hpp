// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "local_values.hpp"
#include "pacing.hpp"
#include "reactor_signal.hpp"
#include "spin_habit.hpp"
#include "task_queue.hpp"
#include "timing.hpp"

#include <spillway/context.hpp>
#include <spillway/task.hpp>

#include <boost/intrusive/list.hpp>
#include <boost/thread/thread_only.hpp>

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

namespace spillway::detail {

using list_hook = boost::intrusive::list_member_hook<>;

template <class T, list_hook T::* Hook>
using intrusive_list = boost::intrusive::list<T, boost::intrusive::member_hook<T, list_hook, Hook>>;

/// One thread of a pool.
struct alignas(cache_line) worker
{
    explicit worker(core& owner) noexcept : owner(&owner) {}

    core* const owner;

    // Its own thread's alone.
    task_queue::reader reader;
    run_timer timer;
    spin_habit habit;
    spin_habit io_habit;
    std::size_t spare_work = 0; // tracked work that has ended here and is not yet subtracted
    pacing pace;
    bool has_slept = false;
    bool steps_aside = false;
    std::uint64_t head_awaited = task_queue::no_alert;
    unsigned fruitless_looks = 0;
    time_point idle_since{};
    time_point next_poll{};

    bool is_seated = false;
    bool held_back = false;  // from a task, by the reactor
    reactor_signal signal{}; // that it has run, and not yet taken to the door
    bool got_signal() const noexcept { return signal != reactor_signal::none; }
    local_values locals;

    // Written by its own thread, for the statistics and the load.
    std::atomic<bool> in_reactor{false};
    std::atomic<bool> in_io_handler{false}; // one that came through the pool's executor
    std::atomic<std::uint64_t> io_completed{0};
    std::atomic<std::uint64_t> io_failed{0};

    std::uint64_t io_ended() const noexcept
    {
        return io_completed.load(std::memory_order_relaxed) +
               io_failed.load(std::memory_order_relaxed);
    }

    // Set by the watchdog: it is to leave the reactor after its next handler.
    std::atomic<bool> gives_up_seat{false};

    // Set when a `worker_local` has gone.
    std::atomic<bool> must_tidy{false};

    // Set by whoever starts it, before `wakeup`.
    boost::thread thread;
    task first_task;
    bool has_first_task = false;
    bool attached = false;
    bool is_guest = false; // not of the crew: it only completes an `async_drain`
    std::uint64_t number = 0;

    // Guarded by the door; but `searching` is changed by others only while the worker is parked.
    list_hook crew_hook;
    list_hook parked_hook;
    std::uint64_t io_ended_at_review = 0;
    time_point in_io_handler_since = never;
    bool parked = false;
    bool searching = false;
    event wakeup;
};

using worker_stack = intrusive_list<worker, &worker::parked_hook>;

} // namespace spillway::detail
