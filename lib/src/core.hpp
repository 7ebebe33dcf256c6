// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "caller_lanes.hpp"
#include "growth.hpp"
#include "interleaving.hpp"
#include "overflow.hpp"
#include "platform/system.hpp"
#include "reactor.hpp"
#include "reporter.hpp"
#include "seating.hpp"
#include "sleepers.hpp"
#include "spin_lock.hpp"
#include "task_queue.hpp"
#include "thread_state.hpp"
#include "timekeeper.hpp"
#include "timing.hpp"
#include "wait_graph.hpp"
#include "waiter.hpp"
#include "worker.hpp"

#include <spillway/drain_report.hpp>
#include <spillway/error.hpp>
#include <spillway/options.hpp>
#include <spillway/permit.hpp>
#include <spillway/pool.hpp>
#include <spillway/stats.hpp>

#include <atomic>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

namespace spillway::detail {

using boost::system::error_code;

/// One task on its way in.
struct request
{
    task_source source;
    route way;
    const policy* when_full = nullptr; // in place of the pool's
    job* owner = nullptr;
    void* built = nullptr; // the task's storage, if it exists already
    bool has_spilled = false;
    bool has_waited = false; // for a permit or a timer, so `max_waiting` does not apply
};

/// The state of a pool, and its scheduler.
///
/// Phases: `held` until `run()`, `running`, and `stopped` until `restart()`. Apart from the phase,
/// a pool may be closed; a stopped one always is.
///
/// Locks: the *door* guards the queue's tail and every field that is not atomic or constant. The
/// queue's head, the timekeeper, the wait graph and Asio's scheduler are locked after it. No code
/// of the user's runs, and no task is destroyed, under any of them. A member that takes a
/// `door_lock` is entered and left with it locked, but may unlock it in between, unless it says
/// that it unlocks.
///
/// Running out of work: the pool holds one unit of the `io_context`'s work. It gives that up only
/// while somebody joins and no task or tracked executor is left, and takes it again before it
/// adds work of either kind. So the `io_context` stops by itself just when both are out of work,
/// and the pool stops whenever it finds the `io_context` stopped, for that reason or through an
/// `io_context&`.
///
/// A worker leaves because the pool has stopped; because it has more threads than `max_threads`;
/// or because it was idle for `keep_alive`, the pool can spare it, the queue is empty, and it is
/// not the last one while I/O is pending.
class core : public reporter
{
public:
    using door_lock = std::unique_lock<spin_lock>;

    core(pool& owner, boost::asio::io_context& io, options resolved, bool is_held);
    core(const core&) = delete;
    core& operator=(const core&) = delete;

    static core& of(const pool& owner) noexcept { return *owner.core_; }

    /// Null once the pool has been destroyed.
    pool* owner() const noexcept { return owner_.load(std::memory_order_acquire); }

    /// Only the fields that `reconfigure` cannot change may be read through this.
    const options& fixed() const noexcept { return options_; }

    const std::shared_ptr<timekeeper>& keeper() const noexcept { return timekeeper_; }

    spin_lock& job_context_lock() const noexcept { return job_context_lock_; }

    bool is_own_worker() const noexcept
    {
        return this_thread.self && this_thread.self->owner == this;
    }

    // admission.cpp
    void execute(std::size_t flags, const task_source& handler);
    error_code admit(const request& arrival);

    // withdrawal.cpp
    void withdraw(job& claimed, error_code reason) noexcept;
    void run_if_queued(job& awaited);

    // permits.cpp
    permit try_acquire_permit();
    error_code admit_with_permit(job_ptr& arrival, const policy* when_full);
    void release_permit() noexcept;

    context_key spawn_key() const noexcept { return spawn_key_; }
    bool caller_holds_permit() const noexcept; // or descends from a live coroutine that does

    // crew.cpp
    void prestart();
    void attach();
    std::unique_lock<std::mutex> guest_turn() noexcept; // owned only on a pool of one thread
    void run_as_guest(const std::function<void()>& function) noexcept;

    // worker_local.cpp
    void ask_workers_to_tidy() noexcept;

    // io_turns.cpp
    void on_signal(reactor_signal arrived) noexcept;
    void on_marker(std::uint64_t ticket) noexcept;
    void note_dispatch(worker& self) noexcept
    {
        if (!self.in_reactor.load(std::memory_order_relaxed))
            return;
        self.in_io_handler.store(true, std::memory_order_relaxed);
        if (!io_noted_.load(std::memory_order_relaxed))
            note_io();
    }

    // tracked_work.cpp
    void work_started() noexcept;
    void work_finished() noexcept;

    // phases.cpp
    void release_hold();
    void close() noexcept;
    void stop() noexcept;
    bool has_stopped() const noexcept;
    void cancel(drain_report& report);
    void cancel_own_calls() noexcept;
    std::vector<task> take_set_aside() noexcept;
    void restart();
    std::stop_token cancel_token() const noexcept;
    std::stop_token close_token() const noexcept;

    // joining.cpp
    void require_outside(const char* call) const;
    bool join(time_point deadline);
    void wait_idle();
    bool wait_drained(time_point deadline, bool caller_has_permit);
    void count_inside_drain(int change) noexcept;
    void wait_for_crew_to_leave() noexcept;

    // teardown.cpp
    bool visit_unless_stopped(const std::function<void(pool&)>& visit);
    static bool is_destroyed_by_exit() noexcept
    {
        return this_thread.top && this_thread.is_exiting;
    }
    void finish_for_destructor() noexcept;
    void destroy_queued_tasks() noexcept;
    void detach_from_pool() noexcept;

    // status.cpp
    pool_stats stats() const;
    options settings() const;
    std::size_t occupancy() const noexcept;
    void reconfigure(const reconfiguration& change);
    std::size_t worker_count() const noexcept
    {
        return worker_count_.load(std::memory_order_relaxed);
    }
    std::size_t blocked_workers() const noexcept
    {
        return static_cast<std::size_t>(blocked_.load(std::memory_order_relaxed));
    }
    void count_blocked(int change) noexcept
    {
        blocked_.fetch_add(change, std::memory_order_relaxed);
    }

    /// Calls `function` as if it were a task, so that the pool is not idle meanwhile.
    template <class Function>
    void while_busy(Function function) noexcept
    {
        door_lock lock(door_);
        call_out(lock, std::move(function));
        settle(lock);
    }

    friend void intrusive_ptr_add_ref(core* state) noexcept;
    friend void intrusive_ptr_release(core* state) noexcept;

private:
    enum class phase : unsigned char {
        held,
        running,
        stopped,
    };

    /// Which workers must turn from their work to the door, where they may have to leave.
    enum class recall : unsigned char {
        nobody,
        own_threads,
        everybody,
    };

    using condition = bool (core::*)() const noexcept;

    /// A thread that waits until a condition on the pool holds.
    struct observer
    {
        list_hook hook;
        condition wanted;
        event met;
    };

    using wake_order = sleepers::wake_order;

    // admission.cpp
    load current_load() const noexcept;
    void reopen_gate(const load& now) noexcept;
    void shut_gate() noexcept
    {
        gate_ = headroom_ = 0;
        shut_lanes();
    }
    bool passes_gate() noexcept
    {
        // The other end's count is a cache miss, so it is read only when the old one is used up.
        const auto ticket = static_cast<std::int64_t>(queue_.tickets());
        if (ticket >= gate_)
            gate_ = static_cast<std::int64_t>(queue_.done() - bypassed_) + headroom_;
        return ticket < gate_;
    }
    load without_waiters(load now) const noexcept;
    void note_backlog(const load& now) noexcept;
    bool is_follow_up(route way) const noexcept;
    bool floods_stopped_pool() noexcept;
    error_code admit_slowly(door_lock& lock, const request& arrival);
    void enqueue(door_lock& lock, const task_source& source, waiter* producer = nullptr);
    void append(door_lock& lock, const task_source& source, waiter* producer);
    void enqueue_job(const place& at, const task_source& source, waiter* producer) noexcept;

    // overflow.cpp
    caller calling_thread(route way) const noexcept
    {
        return {.way = way,
                .is_own_worker = is_own_worker(),
                .is_any_worker = this_thread.self != nullptr,
                .nested_deep = task_frame::too_deep(),
                .must_not_wait = this_thread.is_timekeeper};
    }
    std::optional<error_code> overflow(door_lock& lock, const request& arrival, load now);
    error_code turn_away(door_lock& lock, errc reason, const request& arrival) noexcept;
    error_code spill(door_lock& lock, request arrival, const policy& rule);
    void hand_over(door_lock& lock, const request& arrival, const policy& rule);
    std::optional<error_code> evict_for(door_lock& lock, const request& arrival);

    // caller_runs.cpp
    struct caller_run
    {
        outcome ending = outcome::rejected;
        std::exception_ptr not_built;
    };
    bool seems_full() const noexcept
    {
        return full_until_done_.load(std::memory_order_relaxed) != 0;
    }
    void forget_fullness() noexcept
    {
        if (seems_full())
            full_until_done_.store(0, std::memory_order_relaxed);
    }
    void open_lanes() noexcept;
    void shut_lanes() noexcept;
    bool run_in_lane(const task_source& handler);
    void run_outside_queue(door_lock& lock, const task_source& source);
    caller_run run_on_caller(const task_source& source) noexcept;
    void end_on_caller(door_lock& lock, const caller_run& result);

    // withdrawal.cpp
    job_ptr take_out(job& queued, released_waiters& released) noexcept;
    void note_removed(job& queued, released_waiters& released) noexcept;
    void abort_jobs(door_lock& lock) noexcept;

    // waiting.cpp
    error_code wait_for_room(door_lock& lock, const request& arrival, duration limit,
                             std::uint64_t allowance);
    error_code suspend(door_lock& lock, const request& arrival, duration limit);
    error_code await_release(waiter& producer, wait_edge& edge, duration limit) noexcept;
    std::unique_ptr<waiter> make_suspended(duration limit);
    waiter_list& list_of(const waiter& producer) noexcept;
    std::size_t waiting_for_room() const noexcept { return waiters_.size() + posters_.size(); }
    void set_alert() noexcept;
    void enrol(waiter& producer) noexcept;
    void enrol_for_room(waiter& producer, std::uint64_t ticket) noexcept;
    bool has_room_for(const waiter& producer) const noexcept;
    void release(waiter& producer, released_waiters& released) noexcept;
    void admit_waiters(released_waiters& released) noexcept;
    void admit_waiters() noexcept;
    job_ptr refuse_waiter(waiter& producer, errc reason, released_waiters& released) noexcept;
    void refuse_waiters(door_lock& lock) noexcept;
    static void on_wait_limit(void* suspended) noexcept;

    // crew.cpp
    std::size_t own_threads() const noexcept { return threads_ - attached_; }
    std::size_t most_workers() const noexcept { return limits_.max_threads + attached_; }
    bool start_thread(door_lock& lock, const task_source* first_task = nullptr);
    void roll_back_start(door_lock& lock, worker* added, const std::exception_ptr& why) noexcept;
    void join_crew(worker& added) noexcept;
    void stand_down(worker& leaving) noexcept;
    void update_recall() noexcept;
    bool is_called_away(const worker& self) const noexcept
    {
        const recall who = recall_.load(std::memory_order_relaxed);
        return who != recall::nobody && (who == recall::everybody || !self.attached);
    }
    void top_up(door_lock& lock, std::size_t wanted_threads = 0) noexcept;
    void live(worker& self) noexcept;
    void prepare_thread(worker& self) noexcept;
    void leave(worker& self) noexcept;
    void join_departed() noexcept;

    // work_loop.cpp
    task_queue::entry next_task(worker& self) noexcept
    {
        return queue_.pop(self.reader, [&] {
            return is_called_away(self) || (self.held_back = reactor_holds_back_task());
        });
    }
    // Only Asio knows of a `stop()` through an `io_context&`, and asking it takes a lock.
    bool reactor_holds_back_task() const noexcept
    {
        return order_.awaits_marker(queue_.head_ticket()) ||
               (does_io_.load(std::memory_order_relaxed) && reactor_.stopped());
    }
    void work(worker& self) noexcept;
    void run_first_task(worker& self) noexcept;
    void run_entry(worker& self, const task_queue::entry& next) noexcept;
    void run_on_worker(worker& self, const task_type& type, void* storage) noexcept;
    outcome run_task(const task_type& type, void* storage, job_ptr& unfinished) noexcept;
    void invoke_task(const task_type& type, void* storage, job_ptr& unfinished) noexcept;
    void finish_on_worker(job_ptr ended) noexcept;
    void between_batches(worker& self) noexcept;

    // idling.cpp
    task_queue::entry spin(worker& self) noexcept;
    void end_search(worker& self) noexcept;
    wake_order successor() noexcept;
    bool rest(worker& self) noexcept;
    bool may_retire(const worker& self) const noexcept;
    time_point retirement_time(const worker& self) const noexcept;
    bool should_retire(worker& self) noexcept;
    void retire(door_lock& lock, worker& self) noexcept;
    bool park(door_lock& lock, worker& self, bool as_watcher) noexcept;
    void wake(door_lock& lock, wake_order order) noexcept;
    void wake_parked(door_lock& lock) noexcept;

    /// Call with the door locked, and then `deliver` without it.
    wake_order prepare(wake_order order) noexcept
    {
        if (order.kick)
            visitors_.fetch_add(1, std::memory_order_relaxed);
        return order;
    }
    void deliver(wake_order order) noexcept;

    // io_turns.cpp
    std::size_t seats() const noexcept;
    bool has_seat_for(const worker& self) const noexcept;
    bool must_stand(const worker& self) const noexcept;
    std::size_t workers_in_handlers() const noexcept;
    bool run_io_handler(worker& self, std::optional<time_point> deadline) noexcept;
    bool run_ready_handlers(worker& self, time_point end) noexcept;
    bool await_io_handler(worker& self, time_point deadline) noexcept;
    void serve_io(worker& self, time_point deadline, duration keep_alive) noexcept;
    void sit(door_lock& lock, worker& self) noexcept;
    void poll(worker& self) noexcept;
    void poll_unless_tasks_are_due(worker& self) noexcept;
    void mark_next_task();
    void take_signal(reactor_signal arrived) noexcept;
    void await_run_through_base() noexcept;
    void run_through_base() noexcept;
    void note_io() noexcept;
    void mark_io(time_point time) noexcept;
    long pending_signals() const noexcept
    {
        return (probe_is_pending_ ? 1 : 0) + sleepers_.kicks_pending();
    }
    bool has_pending_io() const noexcept;
    bool may_have_pending_io() const noexcept;
    bool reactor_needs_thread() const noexcept;
    bool has_done_io() const noexcept // a held pool only expects to
    {
        return does_io_.load(std::memory_order_relaxed) && last_io_ != time_point();
    }

    // worker_local.cpp
    static void tidy(worker& self) noexcept;
    bool awaits_tidying() noexcept;

    // watchdog.cpp
    void watch() noexcept;
    void schedule_watch(time_point time) noexcept;
    void watch_soon() noexcept;
    void find_stuck_handlers(time_point time) noexcept;
    void review_seats(time_point time) noexcept;
    void thin_seats(time_point time, std::uint64_t preemptions) noexcept;
    void refill_seats(door_lock& lock) noexcept;
    bool has_worker_in_reactor() const noexcept;
    void send_probe(time_point time) noexcept;
    void probe_arrived() noexcept;
    void relieve_reactor(door_lock& lock, time_point time) noexcept;

    // tracked_work.cpp
    void add_work() noexcept;
    void subtract_work(std::size_t units) noexcept;
    void flush_work(worker& self) noexcept;
    void keep_reactor_running() noexcept;
    void settle(door_lock& lock) noexcept;

    // joining.cpp
    bool is_idle() const noexcept;
    bool is_idle_or_stopped() const noexcept;
    template <std::size_t Permits>
    bool is_drained_or_stopped() const noexcept;
    bool has_ceased() const noexcept { return terminated_ && callers_ == 0; }
    bool has_terminated() const noexcept { return has_ceased() && inside_drains_ == 0; }
    template <std::size_t Workers>
    bool has_crew_of() const noexcept
    {
        return crew_.size() == Workers;
    }
    bool is_not_stopping() const noexcept;
    bool is_released() const noexcept;
    bool await(door_lock& lock, condition wanted, time_point deadline) noexcept;
    void notify_observers() noexcept;

    // phases.cpp
    void close(door_lock& lock) noexcept;
    void halt(door_lock& lock) noexcept;
    void halt_if_reactor_stopped(door_lock& lock) noexcept;
    void terminate_if_last(door_lock& lock) noexcept;
    void ask_tasks_to_stop() noexcept;
    void hand_back_own_calls(drain_report& report) noexcept;
    void hand_back(const task_queue::entry& removed, task_queue::reader& pin,
                   std::vector<task>& tasks) noexcept;
    void reopen();

    // status.cpp
    void apply_limits() noexcept;

    /// Calls the user's code with the door unlocked. The pool counts as busy meanwhile.
    template <class Function>
    void call_out(door_lock& lock, Function function) noexcept
    {
        ++callers_;
        lock.unlock();
        {
            const task_frame frame(this);
            function();
        }
        lock.lock();
        --callers_;
    }

    // What a producer touches. A ticket below the gate needs no other check: fewer than `headroom_`
    // tasks can be unfinished.
    alignas(2 * cache_line) mutable spin_lock door_;
    bool stamps_every_task_;
    std::int64_t gate_ = 0;
    std::int64_t headroom_ = 0;
    std::uint64_t bypassed_ = 0; // tasks given straight to a new thread
    wait_sampler sampler_;
    task_queue queue_;
    sleepers sleepers_;

    // Until so many tasks are done, `caller_runs` is sure to run a handler on its caller.
    alignas(2 * cache_line) std::atomic<std::uint64_t> full_until_done_{0};
    caller_lanes lanes_;

    // What every worker reads for every task, and almost nobody writes.
    alignas(2 * cache_line) std::atomic<recall> recall_{recall::nobody};
    std::atomic<bool> does_io_;
    std::atomic<bool> io_noted_{false};
    std::atomic<bool> stalled_{false};      // the probe is late, so the seated workers are not idle
    std::atomic<bool> short_handed_{false}; // it has lately been so
    std::atomic<std::size_t> worker_count_{0}; // `threads_`, for those who lack the door
    const bool has_task_hooks_;
    std::atomic<pool*> owner_;
    interleaving order_;

    alignas(2 * cache_line) std::atomic<std::size_t> spinners_{0};
    std::atomic<std::size_t> completing_{0}; // workers in the handler of an `async_*` call
    shared_histogram run_times_;
    shared_histogram queue_waits_;

    // It goes to and from 0 only under the door.
    alignas(2 * cache_line) std::atomic<std::size_t> tracked_{0};
    alignas(2 * cache_line) std::atomic<std::size_t> references_{0};

    alignas(2 * cache_line) phase phase_ = phase::held;
    bool closed_ = false;
    bool holds_reactor_ = true;
    limits limits_;
    std::uint64_t not_queued_ = 0;    // tasks that neither entered the queue nor bypassed it
    std::size_t running_outside_ = 0; // tasks that run on a caller
    std::size_t callers_ = 0;         // other threads that run the pool's tasks or hooks
    outcome_counts ended_;            // apart from what the queue counts
    pool_stats counters_;             // the peaks and the event counts

    std::size_t threads_ = 0; // including those starting or attached, but not those leaving
    std::size_t attached_ = 0;
    intrusive_list<worker, &worker::crew_hook> crew_; // including those leaving
    boost::thread departed_;                          // each thread that leaves joins the last
    bool start_is_failing_ = false;
    bool terminated_ = false;
    bool is_being_destroyed_ = false; // so the reactor may be gone
    bool ran_out_of_work_ = false;    // so no worker can be stuck in a handler
    bool interrupting_ = false;
    bool is_tidying_ = false;
    bool reported_could_not_refuse_ = false;
    std::size_t aborted_jobs_ = 0; // since the last restart
    std::size_t posts_while_stopped_ = 0;
    std::uint64_t last_thread_number_ = 0;
    std::size_t last_lane_ = 0;
    platform::signal_mask signal_mask_{}; // the workers'; it changes only while there are none

    waiter_list waiters_;
    waiter_list posters_; // threads past their allowance, which do not stand in that line
    waiter_list permit_waiters_;
    std::size_t permits_held_ = 0;

    intrusive_list<observer, &observer::hook> observers_;
    std::size_t joiners_ = 0;
    int inside_drains_ = 0;                // whose callers may yet resume on a guest
    std::vector<task> set_aside_;          // by `cancel_own_calls`, for the next `cancel`
    std::atomic<std::size_t> visitors_{0}; // may yet touch the pool, so the destructor waits
    std::atomic<int> blocked_{0};
    std::stop_source cancelling_;
    std::stop_source closing_;

    reactor reactor_;
    std::size_t recruited_seats_ = 0;
    seating seating_;
    bool probe_is_pending_ = false;
    bool probe_is_late_ = false;
    time_point probe_sent_{};
    duration lag_{};
    std::size_t busy_at_probe_ = 0;
    time_point last_io_{};
    time_point last_stall_{};
    time_point last_trim_{};
    duration watch_interval_{};

    mutable spin_lock job_context_lock_;
    std::mutex guest_turn_;            // taken before the door, and held while a guest runs
    mutable std::mutex reconfiguring_; // taken before the door; either suffices to read the limits

    const bool starts_held_;
    const std::size_t processors_;
    const int creator_niceness_;
    const context_key spawn_key_ = new_context_key();
    std::shared_ptr<timekeeper> timekeeper_;
    std::optional<alarm> watchdog_;
};

/// The `task_type` of every job. Its storage is a `job*` that counts as a reference.
extern const task_type job_task_type;

inline job*& stored_job(void* storage) noexcept
{
    return *static_cast<job**>(storage);
}

/// Offers `arrival` to `target`, which takes the reference if it takes the job.
error_code offer_job(core& target, job_ptr& arrival, route way, const policy* when_full,
                     bool has_waited = false);

/// How a task that is refused for `reason` is counted.
outcome outcome_of(error_code reason) noexcept;

} // namespace spillway::detail
