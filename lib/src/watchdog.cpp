// SPDX-License-Identifier: BSL-1.0

// The `io_context` is a second queue, and work can enter it without any call to the pool. So the
// timekeeper looks at each running pool now and then: often while it does I/O, rarely otherwise.

#include "core.hpp"
#include "platform/system.hpp"

#include <algorithm>

namespace spillway::detail {
namespace {

constexpr std::chrono::milliseconds soon(1);
constexpr std::chrono::milliseconds busy_interval(5);
constexpr std::chrono::milliseconds threadless_interval(25);
// A lone worker can be given no help, and each round may delay the requests that it is serving.
constexpr std::chrono::milliseconds lone_interval(50);
constexpr std::chrono::milliseconds quiet_interval(100);
// Every worker is seated, and none can be added.
constexpr std::chrono::milliseconds fixed_interval(500);

// For how long after I/O the pool counts as busy, and after a stall keeps its extra seats.
constexpr std::chrono::seconds memory(1);

constexpr std::chrono::milliseconds late(10);

} // namespace

void core::watch_soon() noexcept
{
    if (phase_ == phase::running && watch_interval_ != soon) {
        watch_interval_ = soon;
        watchdog_->ring_by(now() + soon);
    }
}

void core::schedule_watch(time_point time) noexcept
{
    if (phase_ != phase::running)
        return;
    duration longest = threads_ == 0 ? threadless_interval : quiet_interval;
    if (threads_ > 0 && own_threads() == limits_.core_threads &&
        own_threads() == limits_.max_threads && !limits_.core_threads_retire && !has_done_io())
        longest = fixed_interval;
    if (time - last_io_ < memory ||
        (stalled_.load(std::memory_order_relaxed) && own_threads() < limits_.max_threads))
        longest = busy_interval;
    if (seating_.is_thinned())
        longest = soon;
    else if (seating_.is_busy() && most_workers() == 1)
        longest = lone_interval;
    const duration interval = std::min(watch_interval_, longest);
    // On a common grid, so that one wake-up of the timekeeper serves many pools.
    watchdog_->ring_by(time + interval - time.time_since_epoch() % interval);
}

void core::watch() noexcept
{
    const bool has_served = io_noted_.load(std::memory_order_relaxed);
    const std::uint64_t preemptions = has_served ? platform::preemptions() : 0;
    door_lock lock(door_);
    halt_if_reactor_stopped(lock);
    if (phase_ != phase::running)
        return;

    const time_point time = now();
    watch_interval_ = std::min<duration>(4 * watch_interval_, fixed_interval);
    io_noted_.store(false, std::memory_order_relaxed);
    const bool was_thinned = seating_.is_thinned();
    if (does_io_.load(std::memory_order_relaxed)) {
        thin_seats(time, preemptions);
        find_stuck_handlers(time);
    }
    review_seats(time);

    const bool io_has_no_thread = threads_ == 0 && reactor_needs_thread();
    if (io_has_no_thread)
        last_io_ = time;
    else if (!probe_is_pending_)
        send_probe(time);
    else if (time - probe_sent_ >= late)
        relieve_reactor(lock, time);

    if (was_thinned && !seating_.is_thinned())
        refill_seats(lock);
    top_up(lock, io_has_no_thread ? 1 : 0);
    schedule_watch(time);
    if (time - last_trim_ >= memory) {
        last_trim_ = time;
        shut_lanes();
        lock.unlock();
        queue_.free_unneeded_segments();
    }
}

// Those that stay are among those that have just ended a handler, as the others may be stuck.
void core::thin_seats(time_point time, std::uint64_t preemptions) noexcept
{
    std::uint64_t handlers = counters_.io_handlers;
    for (const worker& member : crew_)
        handlers += member.io_ended();
    seating_.review({time, handlers, threads_ > 1 ? preemptions : 0, probe_is_late_},
                    seating::fewer_than(threads_, processors_));

    std::size_t free_seats = seats();
    for (worker& member : crew_) {
        const bool stays =
            !seating_.is_thinned() ||
            (free_seats > 0 && !member.parked && member.io_ended() != member.io_ended_at_review);
        free_seats -= stays && free_seats > 0 ? 1 : 0;
        member.gives_up_seat.store(!stays, std::memory_order_relaxed);
    }
}

// Wakes no more than are needed, or those above core would never reach their keep-alive.
void core::refill_seats(door_lock& lock) noexcept
{
    for (std::size_t filled = sleepers_.seated(); filled < seats(); ++filled)
        wake(lock, sleepers_.pick_parked());
}

// A worker does not time I/O handlers, but one that is in the same one as last round is stuck.
void core::find_stuck_handlers(time_point time) noexcept
{
    for (worker& member : crew_) {
        const std::uint64_t ended = member.io_ended();
        const bool is_same = std::exchange(member.io_ended_at_review, ended) == ended;
        if (!member.in_io_handler.load(std::memory_order_relaxed))
            member.in_io_handler_since = never;
        else if (!is_same || member.in_io_handler_since == never)
            member.in_io_handler_since = time;
        else
            last_stall_ = time;
    }
}

// Gives up the seats that a stall has added, once no worker is known to be stuck any more.
void core::review_seats(time_point time) noexcept
{
    if (!probe_is_late_ &&
        time - last_stall_ >= std::min<duration>(memory, options_.keep_alive) + late) {
        recruited_seats_ = 0;
        short_handed_.store(false, std::memory_order_relaxed);
    }
}

bool core::has_worker_in_reactor() const noexcept
{
    return std::ranges::any_of(crew_, [](const worker& member) {
        return member.in_reactor.load(std::memory_order_relaxed);
    });
}

void core::send_probe(time_point time) noexcept
{
    if (sleepers_.seated() == 0 && !has_worker_in_reactor()) {
        if (threads_ == 0 || !has_pending_io()) {
            lag_ = {};
            busy_at_probe_ = 0;
            return;
        }
        mark_io(time);
    }
    keep_reactor_running();
    probe_is_pending_ = true;
    probe_sent_ = time;
    reactor_.post_probe();
}

// Handlers that come through `io_context&` cannot be seen to start. But a worker that ended one
// while the probe waited was busy, and if the probe waited long then so were the rest.
void core::probe_arrived() noexcept
{
    lag_ = phase_ == phase::running ? now() - probe_sent_ : duration();
    const auto ended_one =
        static_cast<std::size_t>(std::ranges::count_if(crew_, [](const worker& member) {
            return member.io_ended() != member.io_ended_at_review;
        }));
    busy_at_probe_ = ended_one > 0 && lag_ >= soon ? threads_ - sleepers_.parked() : ended_one;
    probe_is_pending_ = probe_is_late_ = false;
    stalled_.store(false, std::memory_order_relaxed);
}

// The probe is late: no worker is free to run the reactor. Finds one more.
void core::relieve_reactor(door_lock& lock, time_point time) noexcept
{
    if (!has_pending_io()) { // so nothing but the probe is kept waiting
        probe_sent_ = time;
        return;
    }
    if (!has_done_io())
        mark_io(time);
    probe_is_late_ = true;
    last_stall_ = time;
    short_handed_.store(true, std::memory_order_relaxed);
    stalled_.store(true, std::memory_order_relaxed);
    // The seat must outlast the probe, which may be ahead of the I/O that is waiting.
    recruited_seats_ = std::max(recruited_seats_, sleepers_.seated() + 1);

    if (sleepers_.parked() > 0)
        wake(lock, sleepers_.pick_parked());
    else
        top_up(lock, own_threads() + 1);
}

} // namespace spillway::detail
