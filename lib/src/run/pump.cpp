// SPDX-License-Identifier: BSL-1.0

#include "run/pump.hpp"

#include "base/propagated_variables.hpp"
#include "run/next_task.hpp"
#include "run/running.hpp"

#include <algorithm>

namespace spillway::detail {
namespace {

/// While it lives, the worker runs tasks and not Asio's handlers.
class task_turn
{
public:
    explicit task_turn(worker& self) noexcept : self_(self), frame_(self.owner)
    {
        --frame_.depth; // it takes the place of the loop's
        self.shown.in_reactor.store(false, std::memory_order_relaxed);
    }
    task_turn(const task_turn&) = delete;
    task_turn& operator=(const task_turn&) = delete;
    ~task_turn() { self_.shown.in_reactor.store(true, std::memory_order_relaxed); }

    /// Returns whether the task has ended one of the timer's batches.
    BOOST_FORCEINLINE bool run(const task_queue::entry& taken) noexcept
    {
        const bool clock_is_fresh = self_.timer.start();
        run_taken(self_, self_.reader, taken, clock_is_fresh ? self_.timer.last_reading() : never);
        try {
            kept_.rethrow();
        } catch (...) {
            self_.owner->note_failure(frame_);
        }
        clear_propagated_variables();
        if (!self_.timer.count()) [[likely]]
            return false;
        self_.timer.record(times());
        auto& batches = self_.shown.batches;
        batches.store(batches.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        return true;
    }

    void pause() noexcept { self_.timer.pause(times()); }

private:
    shared_histogram& times() const noexcept { return self_.owner->timings_of(self_).run_time; }

    worker& self_;
    task_frame frame_;
    kept_exceptions kept_;
};

class pump
{
public:
    explicit pump(worker& self) noexcept : self_(self), turn_(self) {}

    void run() noexcept
    {
        const std::optional<place> first = std::exchange(self_.first_task, {});
        bool has_backlog = false;
        if (state_.sched.begin_pump(self_)) {
            self_.timer.forget();
            const bool is_ordered = hints_.is_ordered.load(std::memory_order_relaxed);
            task_queue::entry next =
                first && !is_ordered ? take_first(*first) : task_queue::entry();
            while ((next || (next = pop()) || (next = search())) &&
                   !(has_backlog = run_and_yield(next)))
                next = {};
        }
        end_turn(state_, served_, self_.reader);
        turn_.pause();
        queue_.release(self_.reader);
        state_.flush_work(self_);
        if (has_worked_) {
            self_.last_task = self_.timer.last_reading();
            self_.left_backlog = has_backlog;
        }
        state_.apply(&scheduler::end_pump, self_, has_worked_ ? self_.last_task : now(),
                     has_worked_);
    }

private:
    static constexpr duration shortest_turn = std::chrono::microseconds(50);
    static constexpr duration longest_turn = std::chrono::milliseconds(10);

    // Its producer is building it at this moment.
    task_queue::entry take_first(const place& at) noexcept
    {
        for (unsigned round = 0; round < 2 * sleeping_round && !is_barred(at.ticket);
             back_off(round++)) {
            if (const task_queue::entry found = queue_.take(self_.reader, at); !found || found.type)
                return found;
        }
        return {};
    }

    BOOST_FORCEINLINE task_queue::entry pop() noexcept
    {
        // Not `next_task`: the compiler would keep one copy of the lambda, and call it.
        if (is_plain_turn(state_, served_)) [[likely]]
            return pop_plain();
        return next_task_in_order(state_, served_, self_.reader, [this] { return pop_plain(); });
    }

    BOOST_FORCEINLINE task_queue::entry pop_plain() noexcept
    {
        return queue_.pop(self_.reader, [this](std::uint64_t ticket) { return is_barred(ticket); });
    }

    task_queue::entry pop_past_unbuilt() noexcept
    {
        return next_task(state_, served_, self_.reader, [this] {
            return queue_.pop_past_unbuilt(
                self_.reader, [this](std::uint64_t ticket) { return is_barred(ticket); });
        });
    }

    // Only Asio knows of a `stop()` through an `io_context&`, and asking it takes a lock. So it is
    // asked once for all the tasks that were queued by then, and only in a pool that is used as
    // one.
    BOOST_FORCEINLINE bool is_barred(std::uint64_t ticket) noexcept
    {
        if (ticket >= checked_below_) [[unlikely]] {
            checked_below_ = ticket < self_.due_below ? ticket + 1 : queue_.tickets();
            is_stopped_ = state_.io.stopped();
        }
        return is_stopped_ || !state_.sched.starts_tasks();
    }

    bool has_io_waiting() const noexcept
    {
        return state_.io.outstanding() > hints_.own_work.load(std::memory_order_relaxed);
    }

    // Returns whether Asio must have the worker back.
    BOOST_FORCEINLINE bool run_and_yield(const task_queue::entry& next) noexcept
    {
        if (is_searching_) [[unlikely]]
            end_search();
        ++since_dry_;
        const bool ends_batch = turn_.run(next);
        if (!ends_batch && deferred_ == 0) [[likely]]
            return self_.is_summoned();
        if (self_.is_summoned() || state_.io.stopped())
            return true;
        if (queue_.head_ticket() < self_.due_below)
            return false;
        // What a task has deferred could otherwise wait behind a later one that blocks on it.
        return deferred_ != 0 || (self_.timer.last_reading() >= turn_end_ && has_io_waiting());
    }

    void end_search() noexcept
    {
        is_searching_ = false;
        self_.vain_looks = 0;
        state_.apply(&scheduler::end_search, self_);
        if (std::exchange(has_worked_, true))
            return;
        self_.timer.start();
        const time_point time = self_.timer.last_reading();
        const duration away = time - self_.last_task;
        self_.task_habit.waited(away);
        // Tasks get as much time as I/O has just had.
        turn_end_ = time + (self_.left_backlog ? std::clamp(away, shortest_turn, longest_turn)
                                               : shortest_turn);
    }

    task_queue::entry search() noexcept
    {
        if (queue_.head_ticket() < self_.due_below) [[unlikely]] {
            if (const task_queue::entry due = pop_past_unbuilt())
                return due;
        }
        if (since_dry_ == 1) // as when a caller waits for each task, and is about to send the next
            cover_queue();
        turn_.pause();
        if (is_stopped_ || !state_.sched.starts_tasks() || deferred_ != 0 || self_.is_summoned() ||
            state_.sched.has_markers())
            return {};
        task_queue::entry found = spin();
        if (!found && queue_.head_ticket() != queue_.tickets())
            found = pop_past_unbuilt();
        // Nobody is told when a task that is being built is ready, so the next pump looks again.
        if (!found && !served_.is_barred &&
            (queue_.has_stragglers() || queue_.head_ticket() != queue_.tickets()))
            back_off(self_.vain_looks++);
        return found;
    }

    // Producers send no wake-up while a worker searches. That takes the lock, so it is not said
    // while they would send none anyway.
    void cover_queue() noexcept
    {
        if (!is_searching_ && hints_.needs_wake.load(std::memory_order_relaxed)) {
            is_searching_ = true;
            state_.sched.begin_search(self_);
        }
    }

    task_queue::entry spin() noexcept
    {
        task_queue::entry found;
        const auto is_over = [&] {
            return self_.is_summoned() || static_cast<bool>(found = pop()) || is_stopped_;
        };
        const duration patience = self_.patience.after(std::exchange(since_dry_, 0));
        if (hints_.pollers.load(std::memory_order_relaxed) == 0 && has_io_waiting()) {
            if (has_worked_ && self_.timer.last_reading() < turn_end_)
                spin_habit::spin_briefly(is_over, patience);
            return found;
        }
        if (!self_.task_habit.wants_to_spin())
            return {};
        if (state_.spinners.fetch_add(1, std::memory_order_relaxed) < state_.most_spinners) {
            cover_queue();
            self_.task_habit.spin(
                [&] {
                    cover_queue();
                    return is_over();
                },
                patience);
        }
        state_.spinners.fetch_sub(1, std::memory_order_relaxed);
        return found;
    }

    worker& self_;
    core& state_ = *self_.owner;
    task_queue& queue_ = state_.sched.queue();
    const scheduler::hints& hints_ = state_.sched.hint();
    const long& deferred_ = state_.io.deferred_here();
    task_turn turn_;
    worker_turn served_;
    std::uint64_t checked_below_ =
        state_.form.is_held || hints_.does_io.load(std::memory_order_relaxed) ? 0 : UINT64_MAX;
    std::uint64_t since_dry_ = 0;
    time_point turn_end_{};
    bool is_searching_ = true;
    bool has_worked_ = false;
    bool is_stopped_ = false;
};

} // namespace

void run_pump(worker& self) noexcept
{
    self.timer.pause(self.owner->timings_of(self).run_time); // a marker leaves it running
    pump(self).run();
}

void run_marker(worker& self, std::uint64_t ticket) noexcept
{
    core& state = *self.owner;
    task_queue& queue = state.sched.queue();
    const auto is_barred = [&](std::uint64_t next) {
        return next > ticket || !state.sched.starts_tasks();
    };
    task_turn turn(self);
    self.first_task.reset();
    const poster outer = std::exchange(self.posts_as, poster::worker_in_marker);
    bool is_cut_short = false;
    while (!is_cut_short && queue.head_ticket() <= ticket) {
        const task_queue::entry next = queue.pop_past_unbuilt(self.reader, is_barred, ticket + 1);
        is_cut_short = !next || (turn.run(next) && state.io.stopped());
    }
    self.posts_as = outer;

    // A later marker is as good as a pump for the rest, and the timer's batch goes on with it.
    if (!is_cut_short && state.sched.has_markers())
        return queue.count_now(self.reader);
    turn.pause();
    queue.release_through(ticket);
    queue.release(self.reader);
    state.apply(&scheduler::refresh);
}

} // namespace spillway::detail
