// SPDX-License-Identifier: BSL-1.0

#include "run/watchdog.hpp"

#include "run/core.hpp"

#include <climits>

namespace spillway::detail {

watchdog::watchdog(core& owner) noexcept
    : owner_(owner),
      alarm_(
          owner.keeper, [](void* self) noexcept { static_cast<watchdog*>(self)->make_round(); },
          this)
{
}

void watchdog::stop() noexcept
{
    has_stopped_.store(true);
    alarm_.cancel();
    resign();
    alarm_.cancel(); // the sentinel may have set it meanwhile
}

watchdog::need watchdog::needs_waking() const noexcept
{
    const scheduler::hints& hints = owner_.sched.hint();
    if (!hints.is_running.load(std::memory_order_relaxed))
        return need::none;
    const long pending = pending_io();
    if (pending != io_at_last_round_.load(std::memory_order_relaxed) || owner_.io.stopped())
        return need::at_once;
    if (pending <= 0)
        return need::none;
    const bool are_all_in_tasks = hints.workers.load(std::memory_order_relaxed) > 0 &&
                                  hints.pollers.load(std::memory_order_relaxed) == 0;
    return are_all_in_tasks ? need::at_once : need::in_turn;
}

long watchdog::pending_io() const noexcept
{
    return owner_.io.outstanding() - owner_.sched.hint().own_work.load(std::memory_order_relaxed);
}

void watchdog::make_round() noexcept
{
    using dormancy = scheduler::dormancy;
    if (has_stopped_.load())
        return;
    owner_.threads.start_owed();
    const bool has_served = owner_.sched.hint().has_noted_io.load(std::memory_order_relaxed);
    const std::uint64_t preemptions = has_served ? platform::preemptions() : 0;
    const time_point time = owner_.now();
    const long io_before = pending_io();
    const auto [sleep, may_need_thread] = owner_.apply(&scheduler::watch, time, preemptions);
    // If it has changed meanwhile, the round may have seen either count, and another is due.
    io_at_last_round_.store(pending_io() == io_before ? io_before : LONG_MIN,
                            std::memory_order_relaxed);

    if (!may_need_thread)
        blockage_.forget();
    else if (are_workers_held_up())
        owner_.apply(&scheduler::add_io_thread);

    if (time - last_trim_ >= stall_detector::memory) {
        last_trim_ = time;
        owner_.sched.queue().free_unneeded_segments();
    }

    if (sleep == dormancy::awake) {
        if (std::exchange(may_be_enrolled_, false))
            withdraw();
        return;
    }
    urgency level = sleep == dormancy::find_worker ? urgency::normal : urgency::low;
    if (sleep == dormancy::start_first_thread)
        level = urgency::high;
    may_be_enrolled_ = enrol(level);
    if (!may_be_enrolled_)
        look_by(time + std::chrono::milliseconds(200));
}

bool watchdog::are_workers_held_up() noexcept
try {
    std::vector<blockage_detector::look> looks;
    looks.reserve(owner_.sched.hint().workers.load(std::memory_order_relaxed));
    owner_.sched.for_each_worker([&](const worker_state& member) {
        looks.push_back({member.shown.thread_id.load(std::memory_order_relaxed),
                         member.io_ended() + member.shown.batches.load(std::memory_order_relaxed)});
    });
    for (blockage_detector::look& each : looks)
        each.activity = platform::activity_of(each.thread);
    return blockage_.are_all_held_up(std::move(looks));
} catch (const std::bad_alloc&) {
    return false;
}

} // namespace spillway::detail
