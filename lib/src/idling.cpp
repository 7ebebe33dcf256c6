// SPDX-License-Identifier: BSL-1.0

// What a worker does when it finds no task, and how it is woken.

#include "core.hpp"

#include <algorithm>

namespace spillway::detail {
namespace {

// How long the last worker stays, at least, each time that it finds I/O pending.
constexpr duration io_stay = std::chrono::milliseconds(100);

} // namespace

task_queue::entry core::spin(worker& self) noexcept
{
    if (self.pace.ran_dry(queue_.head_ticket(), self.timer.typical_task()))
        self.idle_since = self.timer.last_reading();
    // A lone worker that has run out of its own posts will find its next work in the reactor.
    const bool io_is_next =
        does_io_.load(std::memory_order_relaxed) && order_.is_due(queue_.head_ticket() - 1);
    if (io_is_next || self.pace.is_overtaken() || !self.habit.wants_to_spin())
        return {};

    task_queue::entry found;
    if (spinners_.fetch_add(1, std::memory_order_relaxed) <
        std::max<std::size_t>(processors_ / 2, 1)) {
        if (!self.searching && sleepers_.seems_to_need_wake()) {
            const door_lock lock(door_);
            sleepers_.start_searching(self);
        }
        self.habit.spin(
            [&] {
                return is_called_away(self) || static_cast<bool>(found = next_task(self)) ||
                       self.held_back;
            },
            self.pace.patience());
    }
    spinners_.fetch_sub(1, std::memory_order_relaxed);
    return found;
}

// Whom a worker must wake when it stops being available: for the queue, or for an empty seat.
core::wake_order core::successor() noexcept
{
    const bool seat_is_empty = sleepers_.parked() > 0 && sleepers_.seated() < seats();
    return !queue_.empty() || seat_is_empty ? sleepers_.pick() : wake_order{};
}

void core::end_search(worker& self) noexcept
{
    if (std::exchange(self.has_slept, false)) {
        self.pace.resumed(queue_.head_ticket() - 1);
        self.habit.waited(now() - self.idle_since);
    }
    door_lock lock(door_);
    sleepers_.stop_searching(self);
    const wake_order order = prepare(successor());
    lock.unlock();
    deliver(order);
}

// Returns true when there may be a task, and false when the worker has stood down.
bool core::rest(worker& self) noexcept
{
    flush_work(self);
    queue_.release(self.reader);
    door_lock lock(door_);
    for (;;) {
        sleepers_.stop_searching(self);
        if (phase_ == phase::stopped) {
            stand_down(self);
            return false;
        }
        if (self.must_tidy.load(std::memory_order_relaxed)) {
            wake(lock, successor());
            lock.unlock();
            tidy(self);
            flush_work(self);
            lock.lock();
            continue;
        }
        // A watcher stands in for a wake-up only while it has somebody to watch.
        const bool others_awake = threads_ > sleepers_.parked() + sleepers_.seated() + 1;
        if (!others_awake)
            sleepers_.end_watch();
        if (should_retire(self)) {
            retire(lock, self);
            return false;
        }

        const bool serves_io = does_io_.load(std::memory_order_relaxed) && sleepers_.seated() == 0;
        const bool watches =
            self.pace.is_overtaken() && others_awake && !sleepers_.watcher() && !serves_io;
        if (!queue_.empty() && !watches && !(self.pace.is_surplus() && sleepers_.covered())) {
            sleepers_.start_searching(self);
            lock.unlock();
            // The same head twice: the task's producer has not published it, and may need our CPU.
            const std::uint64_t head = queue_.head_ticket();
            self.fruitless_looks =
                std::exchange(self.head_awaited, head) == head ? self.fruitless_looks + 1 : 0;
            if (self.fruitless_looks > 0)
                back_off(self.fruitless_looks);
            return true;
        }

        settle(lock);
        if (phase_ == phase::stopped)
            continue;
        if (awaits_tidying()) {
            wake(lock, sleepers_.pick_seated());
            lock.unlock();
            back_off(sleeping_round);
            lock.lock();
            continue;
        }
        self.timer.forget();
        self.has_slept = true;
        if (!watches && has_seat_for(self))
            sit(lock, self);
        else if (park(lock, self, watches))
            return true;
    }
}

bool core::may_retire(const worker& self) const noexcept
{
    return !self.attached && (limits_.core_threads_retire || own_threads() > limits_.core_threads);
}

bool core::should_retire(worker& self) noexcept
{
    if (!self.attached && own_threads() > limits_.max_threads)
        return true;
    // This check and a producer's are both under the door, so a task that comes now either is seen
    // here or finds the thread gone and starts another.
    if (!may_retire(self) || !queue_.empty())
        return false;
    const time_point time = now();
    if (time < later(self.idle_since, options_.keep_alive))
        return false;
    if (probe_is_late_ || (threads_ == 1 && reactor_needs_thread())) {
        self.idle_since = time + std::max(io_stay - options_.keep_alive, duration());
        return false;
    }
    return true;
}

void core::retire(door_lock& lock, worker& self) noexcept
{
    stand_down(self);
    ++counters_.threads_retired;
    wake(lock, successor());
}

// Returns true, with the door unlocked, if another thread woke the worker and made it a searcher.
bool core::park(door_lock& lock, worker& self, bool as_watcher) noexcept
{
    const time_point start = as_watcher ? now() : time_point();
    const std::uint64_t head = queue_.head_ticket();
    const time_point deadline = as_watcher ? start + self.pace.next_nap() : retirement_time(self);
    sleepers_.park(self, as_watcher);
    lock.unlock();
    if (self.wakeup.wait_until(deadline))
        return true;

    lock.lock();
    if (!self.parked) { // it was picked as it timed out, and must not leave before the signal comes
        lock.unlock();
        self.wakeup.wait_until(never);
        return true;
    }
    if (sleepers_.watcher() == &self) {
        const time_point time = now();
        self.pace.review(time, time - start, queue_.head_ticket() - head, queue_.empty());
    } else {
        self.pace.stop_watching();
    }
    sleepers_.unpark(self);
    return false;
}

time_point core::retirement_time(const worker& self) const noexcept
{
    return may_retire(self) ? later(self.idle_since, options_.keep_alive) : never;
}

// A parked worker cannot leave until it is signalled, and a kick counts as a visitor, so the pool
// outlives this call.
void core::deliver(wake_order order) noexcept
{
    if (order.sleeper) {
        order.sleeper->wakeup.set();
    } else if (order.kick) {
        reactor_.post_kick();
        visitors_.fetch_sub(1, std::memory_order_release);
    }
}

void core::wake(door_lock& lock, wake_order order) noexcept
{
    if (!order.sleeper && !order.kick)
        return;
    prepare(order);
    lock.unlock();
    deliver(order);
    lock.lock();
}

void core::wake_parked(door_lock& lock) noexcept
{
    worker_stack woken;
    while (worker* const sleeper = sleepers_.pick_parked().sleeper)
        woken.push_back(*sleeper);
    lock.unlock();
    woken.clear_and_dispose([](worker* sleeper) { sleeper->wakeup.set(); });
    lock.lock();
}

} // namespace spillway::detail
