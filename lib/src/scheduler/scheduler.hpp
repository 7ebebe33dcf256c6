// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_lock.hpp"
#include "base/timing.hpp"
#include "queue/task_queue.hpp"
#include "scheduler/arrival.hpp"
#include "scheduler/effects.hpp"
#include "scheduler/ordered_store.hpp"
#include "scheduler/share_report.hpp"
#include "scheduler/work_source.hpp"
#include "state/admission_window.hpp"
#include "state/counters.hpp"
#include "state/life_cycle.hpp"
#include "state/overload_control.hpp"
#include "state/permit_count.hpp"
#include "state/poller_tuner.hpp"
#include "state/roster.hpp"
#include "state/service_order.hpp"
#include "state/stall_detector.hpp"
#include "state/start_backoff.hpp"

#include <spillway/drain_report.hpp>
#include <spillway/options.hpp>

#include <atomic>
#include <functional>
#include <mutex>
#include <stop_token>
#include <vector>

namespace spillway::detail {

/// A function that a worker runs ahead of the queue, even if the pool has stopped.
struct errand
{
    std::function<void()> run;
    list_hook hook = {};
};

/// A worker's turn in the order of service.
struct worker_turn : service_turn
{
    time_point began{};
    key_line* strand = nullptr; ///< It is passed on when the turn ends; a job passes its own on.
    bool is_barred = false;     ///< It got none, as the threads that are left are reserved.
};

/// They are replaced at each restart.
struct stop_sources
{
    std::stop_source cancelling;
    std::stop_source closing;
};

/// The lock, the queue and the states of one pool. A member that takes `effects` is a *transition*:
/// it takes the lock, changes the states, and lets `settle` work out what follows. It never unlocks
/// midway, allocates or calls the user's code. Its caller carries out the effects.
///
/// Tasks run inside a *pump*, a handler in Asio's queue. While a task is queued and a worker could
/// take it, a worker is searching, or else a pump or a marker is pending and a worker is polling.
///
/// The pool holds one unit of Asio's work. It gives that up only while somebody joins and no task
/// or tracked executor is left, and takes it again before it adds work. So Asio stops by itself
/// just when both are out of work, and the pool stops whenever it finds Asio stopped.
class scheduler
{
public:
    using runner = life_cycle::runner;

    scheduler(core& owner, work_source& io, const options& settings, bool starts_held,
              std::size_t processors, pool_clock clock = pool_clock(false));

    /// A manual pool has no threads. Its pumps wait for a caller of the `io_context`.
    pool_clock clock() const noexcept { return clock_; }
    bool is_manual() const noexcept { return clock_.is_manual(); }
    time_point now() const noexcept { return clock_.now(); }

    /// Workers use its head directly.
    task_queue& queue() noexcept { return queue_; }

    /// What may be read without the lock. All but the first four affect speed only.
    struct hints
    {
        std::atomic<bool> is_running{false};
        std::atomic<bool> starts_tasks{false}; ///< It runs, and is not paused.
        std::atomic<bool> is_paused{false};
        std::atomic<duration> max_queue_time{duration::max()};
        std::atomic<bool> is_alone{false}; ///< It can have one worker at most.
        std::atomic<bool> does_io{false};
        std::atomic<bool> has_noted_io{false}; ///< Since the watchdog's last round.
        std::atomic<bool> is_ordered{false};   ///< Workers must ask `take_turn` for each task.
        std::atomic<std::size_t> workers{0};
        std::atomic<std::size_t> shelf_size{0}; ///< How many forks a worker may keep.

        alignas(2 * cache_line) std::atomic<bool> needs_wake{false};
        std::atomic<bool> has_ordered_task{false}; ///< That is ready.
        std::atomic<std::size_t> pollers{0};
        std::atomic<std::size_t> enough_to_stall{0}; ///< So many stuck workers may keep it full.
        std::atomic<long> own_work{0};               ///< The pool's unit, and its pumps.
    };
    const hints& hint() const noexcept { return hints_; }
    bool starts_tasks() const noexcept
    {
        return hints_.starts_tasks.load(std::memory_order_relaxed);
    }
    bool is_paused() const noexcept { return hints_.is_paused.load(std::memory_order_relaxed); }

    /// Lets the states take their course, after a change that they cannot see.
    void refresh(effects& then) noexcept;

    // Offering a task: admitting.cpp

    /// The usual post. If the result is empty, the task needs `admit`.
    BOOST_FORCEINLINE reservation try_append(const task_source& source, poster by,
                                             const queue_node* job = nullptr) noexcept
    {
        const std::lock_guard lock(lock_);
        if (window_.admits(entered(), [this] { return queue_.done(); }) &&
            queue_.make_space(*source.type)) [[likely]]
            return append(source, by, job);
        return {};
    }

    admission admit(const arrival& task, effects& then) noexcept;

    /// After a task whose reservation `needs_wake` is built.
    void wake_for_task(effects& then) noexcept;

    /// For a task that ran on its caller.
    void end_caller_run(outcome ending, bool is_worker, effects& then) noexcept;

    /// A worker in the handler of an `async_*` call has no task, but may block.
    void count_completing(int change) noexcept
    {
        completing_.fetch_add(change, std::memory_order_relaxed);
    }

    // Waiting, permits, and leaving early: waiting.cpp

    /// A thread's look at its own wait.
    enum class patience : unsigned char {
        waits_on,
        must_go, ///< It is let in over the bound.
        timed_out,
    };
    void review_wait(waiter& producer, patience now, effects& then) noexcept;

    bool try_take_permit() noexcept;

    /// `queued` means that the job has its permit.
    admission admit_for_permit(queue_node& job, const arrival& task, effects& then) noexcept;

    /// A job that gets a permit after a wait, with its reference.
    struct heir
    {
        queue_node* job = nullptr;
        time_point deadline = never;
    };

    /// One thread at a time offers the heirs to the queue, so that they keep their order. If this
    /// returns true, the caller must ask for each `next_heir`, until there is none.
    bool release_permit(effects& then) noexcept;
    heir next_heir(effects& then) noexcept;

    /// Takes a job out, and returns whether the caller now has that reference.
    bool withdraw(queue_node& claimed, outcome ending, effects& then) noexcept;

    /// The same, for `awaited` or the first of its key; or null. `end_caller_run` follows.
    queue_node* take_to_run(queue_node& awaited, effects& then) noexcept;

    /// Takes out one task of the pool's own calls, as `task_queue::remove_oldest_own` does.
    removed_task abandon_oldest(task_queue::reader& pin, effects& then) noexcept;

    void abort_jobs(effects& then) noexcept;

    // The order of service: ordering.cpp

    /// As `try_append`, for a task that is not plain. `job` is null unless it is one.
    /// If it lacks only `memory`, it sets `needs_memory`.
    reservation try_append_ordered(const task_source& source, const task_class& order,
                                   queue_node* job, ordered_task_ptr& memory,
                                   bool& needs_memory) noexcept;

    void add_flow(std::unique_ptr<flow> spare) noexcept;

    /// Ends the last turn, if there is one, and counts its task. The new one has an owner unless
    /// nothing may start; if it has no entry, the caller takes a plain task, or else says that it
    /// `was_in_vain`.
    void take_turn(worker_turn& turn, task_queue::reader& reader, bool was_in_vain,
                   effects& then) noexcept;
    void end_turn(worker_turn& turn, task_queue::reader& reader, time_point time,
                  effects& then) noexcept;

    /// For a job that has a key, as it ends. Returns its reference to the line. The last spawn of a
    /// key is left with the permit.
    std::shared_ptr<key_line> leave_line(queue_node& job, effects& then) noexcept;

    /// For a dispatch, which may run at once if its strand is idle. Then `leave_strand` follows.
    bool enter_strand(key_line& line) noexcept;
    void leave_strand(key_line& line, effects& then) noexcept;

    /// The line is freed when it has no task.
    void give_up_strand(std::unique_ptr<key_line> line, effects& then) noexcept;

    /// For the destructor.
    removed_task take_any_ordered(effects& then) noexcept;

    share_report read_shares() noexcept;

    // Workers: working.cpp

    void prestart(effects& then) noexcept;
    void add_worker(worker_state& started, time_point time, effects& then) noexcept;

    /// Returns false if the pool does not run.
    bool attach(worker_state& self, time_point time, effects& then) noexcept;

    /// `was_for_task` says that `admit` reserved it. Returns whether it is the first of a run.
    bool note_failed_start(time_point time, bool was_for_task, effects& then) noexcept;
    void remove_worker(worker_state& left, effects& then) noexcept;

    struct instruction
    {
        enum class step : unsigned char {
            poll,
            park, ///< Until `deadline`; then `end_park`. A worker that is woken polls.
            nap,
            tidy,
            run_errand,
            leave,
        };
        step next;
        time_point deadline = never;
        errand* task = nullptr;
    };
    instruction next_step(worker_state& self, time_point time, effects& then) noexcept;

    /// Returns false if it has been woken after all, and must wait for that signal.
    bool end_park(worker_state& self) noexcept;

    /// Returns whether it may run tasks, and is then searching. `end_pump` follows in any case.
    bool begin_pump(worker_state& self) noexcept;
    void begin_search(worker_state& self) noexcept;
    void end_search(worker_state& self, effects& then) noexcept;
    void end_pump(worker_state& self, time_point time, bool has_worked, effects& then) noexcept;

    /// Returns whether the pool's only worker has it, and may do without the lock.
    bool begin_marker() noexcept
    {
        // With `publish`, either this sees a second worker, or that is given a pump.
        markers_arrived_.fetch_add(1);
        return hints_.is_alone.load();
    }
    bool has_markers() const noexcept
    {
        return markers_arrived_.load() != markers_sent_.load(std::memory_order_relaxed);
    }

    void ask_workers_to_tidy(effects& then) noexcept;

    /// Under the lock. Leaves out those that are leaving.
    void for_each_worker(const std::function<void(worker_state&)>& visit);

    // The life cycle: living.cpp

    enum class release_result : unsigned char {
        runs,
        does_not_run,
        is_stopping, ///< But the `io_context` has been restarted.
        needs_reopening,
    };

    /// `takes_over` says that no caller of the `io_context` is to be counted on any more.
    release_result release(runner by, bool takes_over, effects& then) noexcept;

    void take_over(effects& then) noexcept;

    /// Returns whether the pool must terminate before it can be reopened.
    bool begin_restart(effects& then) noexcept;

    /// Swaps the sources, if the pool has terminated. Returns whether it had.
    bool reopen(stop_sources& fresh, bool restarts_io, effects& then) noexcept;

    void hold(effects& then) noexcept;
    void pause(effects& then) noexcept;
    void resume(bool for_good, effects& then) noexcept;
    void close(effects& then) noexcept;
    void stop(effects& then) noexcept;
    void begin_destruction(effects& then) noexcept;

    bool has_stopped() const noexcept;
    bool is_run_by_workers() const noexcept;
    bool is_run_by_caller() const noexcept;
    stop_sources sources() const noexcept;

    void begin_join(effects& then) noexcept;
    bool is_about_to_end() const noexcept;

    /// Returns whether the work has run out, so that the pool will terminate.
    bool end_join(effects& then) noexcept;

    void observe(observer& waiting, effects& then) noexcept;

    /// Returns false if its condition has been met, so that it is about to be told.
    bool stop_observing(observer& waiting) noexcept;

    // What keeps a pool from ending: holding.cpp

    /// Each errand is expected before it is posted, and keeps the pool from terminating until it
    /// ends.
    void expect_errand() noexcept;
    void post_errand(errand& task, effects& then) noexcept;
    void end_errand(effects& then) noexcept;
    errand* take_errand() noexcept; ///< For a caller of the `io_context`.

    /// Tracked executors. The first two return false if they need the transition that follows them.
    bool try_add_work() noexcept;
    bool try_subtract_work(std::size_t units) noexcept;
    void add_work(effects& then) noexcept;
    void subtract_work(std::size_t units, effects& then) noexcept;

    /// A *call* is the user's code outside a worker's loop. The pool is not idle meanwhile.
    void begin_call() noexcept;
    bool begin_call_unless_destroyed() noexcept;
    void end_call(effects& then) noexcept;

    /// For a pump or a completion that Asio runs outside a worker's loop.
    void take_pump(effects& then) noexcept;
    void count_io_handler(outcome ending) noexcept;

    /// For a spawned coroutine that does not complete, and whose last step is no task.
    void count_last_step(outcome ending) noexcept;

    bool pin_unless_stopped() noexcept;
    void unpin() noexcept { pins_.fetch_sub(1, std::memory_order_release); }
    bool is_pinned() const noexcept { return pins_.load(std::memory_order_acquire) > 0; }

    // The watchdog: watching.cpp

    /// What would have to be done if I/O turned up while the watchdog sleeps.
    enum class dormancy : unsigned char {
        awake,
        start_first_thread,
        find_worker,
        measure_lag,
    };

    struct watch_result
    {
        dormancy sleep = dormancy::awake;
        bool may_need_thread = false;
    };
    watch_result watch(time_point time, std::uint64_t preemptions, effects& then) noexcept;
    void add_io_thread(effects& then) noexcept;
    void note_io(time_point time, effects& then) noexcept;
    void note_probe(time_point time, effects& then) noexcept;

    // Overload control: regulating.cpp

    /// One review. It is due at each `effects::review_time`.
    std::optional<limit_change> regulate(time_point time, const histogram& run_time,
                                         effects& then) noexcept;

    /// For a job that `is_forecast`: before it runs, and after.
    bool skips(queue_node& job, time_point time) noexcept;
    void note_run(const queue_node& job, time_point start, time_point end,
                  bool was_asked_to_stop) noexcept;

    void count_late_arrival(const queue_node& job) noexcept;

    /// A worker has taken a task whose time had run out.
    void note_expiry(bool is_plain, effects& then) noexcept;

    // status.cpp

    /// All but the histograms and `blocked`.
    pool_stats read(time_point time) noexcept;
    std::size_t most_workers() const noexcept;
    std::size_t max_waiting() const noexcept;

    /// Fills in `aborted` and `handlers_left`.
    void describe(drain_report& report) const noexcept;

    /// Swaps the queue's options with those in `settings`. Returns as `release_permit` does.
    bool reconfigure(options& settings, effects& then) noexcept;

private:
    class transition
    {
    public:
        transition(scheduler& self, effects& then) noexcept
            : lock_(self.lock_), self_(self), then_(then)
        {
        }
        transition(const transition&) = delete;
        transition& operator=(const transition&) = delete;
        ~transition() { self_.settle(then_, true); }

    private:
        const std::lock_guard<spin_lock> lock_;
        scheduler& self_;
        effects& then_;
    };

    /// Whose posts must keep their order with Asio's own handlers, as on a one-thread `io_context`.
    enum class ordering : unsigned char {
        nobodys,
        workers,
        everybodys, ///< The thread that will run the pool cannot be told from others.
    };

    // admitting.cpp
    BOOST_FORCEINLINE reservation append(const task_source& source, poster by,
                                         const queue_node* job) noexcept
    {
        const task_type& type = *source.type;
        reservation made;
        if (type.kind == task_kind::handler &&
            ordering_ > (by == poster::outsider ? ordering::workers : ordering::nobodys)) {
            made.needs_marker = take_marker(by);
            made.is_due = !made.needs_marker;
        }
        made.needs_wake = needs_wake_ && !made.needs_marker;
        made.at = queue_.reserve(type, sample_for(type, job, made.needs_wake), made.needs_marker);
        set_expiry(*made.at.entry, type);
        if (made.needs_wake) [[unlikely]]
            pins_.fetch_add(1, std::memory_order_relaxed);
        if (type.kind == task_kind::job)
            append_job(made.at, source);
        return made;
    }
    BOOST_FORCEINLINE wait_sample sample_for(const task_type& type, const queue_node* job,
                                             bool wakes) noexcept
    {
        return sampler_.next(wakes || may_expire(type) ||
                             (job && (stamps_jobs_ || job->may_expire)));
    }

    BOOST_FORCEINLINE bool may_expire(const task_type& type) const noexcept
    {
        return stamps_posted_tasks_ && type.kind == task_kind::posted;
    }

    BOOST_FORCEINLINE void set_expiry(record& added, const task_type& type) const noexcept
    {
        if (may_expire(type)) [[unlikely]]
            added.expires_at() =
                later(added.queued_at(), hints_.max_queue_time.load(std::memory_order_relaxed));
    }

    bool take_marker(poster by) noexcept;
    void append_job(const place& at, const task_source& source) noexcept;
    admission decide(const arrival& task, effects& then) noexcept;
    admission place_in_running_pool(const arrival& task, flow& owner, effects& then) noexcept;
    admission overflow(const arrival& task, flow& owner, const load& now, bool is_late,
                       effects& then) noexcept;
    admission enqueue(const arrival& task, flow& owner, load now) noexcept;
    reservation append_any(const arrival& task, flow& owner) noexcept;
    admission evict_for(const arrival& task, flow& owner, const load& now, effects& then) noexcept;
    admission refuse(errc reason, const task_class& order) noexcept;
    void turn_away(outcome way, const task_class& order) noexcept;
    bool is_flooded_while_stopped() noexcept;
    void begin_caller_run() noexcept;

    // waiting.cpp
    bool grant_permit(queue_node& job) noexcept;
    bool pass_permits_on() noexcept;
    void leave_room(waiter& producer) noexcept;
    void count_wait(priority rank, flow* owner, wait_sample sample, time_point end) noexcept;
    void admit_waiters(effects& then) noexcept;
    void dismiss(waiter& producer, effects& then) noexcept;
    void refuse(waiter& producer, errc reason, node_list& refused, effects& then) noexcept;
    bool take_out(queue_node& queued, effects& then) noexcept;
    void note_removed(queue_node& queued, effects& then) noexcept;
    void remove_jobs(effects& then) noexcept;

    // ordering.cpp
    flow* flow_of_tenant(const task_class& order, effects& then) noexcept;
    bool has_right_to_reserved_thread(const flow& owner) const noexcept;
    reservation append_ordered(const task_source& source, queue_node* job, key_line* line,
                               flow& owner, ordered_task_ptr memory) noexcept;
    bool has_room_in_order(const arrival& task, const flow& owner, const load& now) noexcept;
    bool is_line_too_long(const arrival& task) const noexcept;
    bool takes_allowance(const arrival& task, const flow& owner, const load& now) noexcept;
    removed_task evict_from(flow& victim, const arrival& task, const load& now,
                            effects& then) noexcept;
    removed_task remove_ordered(ordered_task& task, effects& then) noexcept;
    void release_ordered(ordered_task& task, time_point time, effects& then) noexcept;
    void recycle(ordered_task& task, effects& then) noexcept;
    void begin_task(worker_turn& turn, effects& then) noexcept;
    void end_task(worker_turn& turn, task_queue::reader& reader, effects& then) noexcept;
    void pass_on_strand(key_line& line, effects& then) noexcept;
    flow* find_flow(const task_class& order) noexcept;
    void count_offer(const task_class& order) noexcept;
    void count_refusal(const task_class& order) noexcept;
    bool allows_ordinary_task() const noexcept;
    bool needs_reserved_thread() const noexcept;
    bool has_ordered_task_to_start() const noexcept
    {
        return order_.urgent().ready > 0 || (order_.ordinary().ready > 0 && allows_ordinary_task());
    }
    bool has_task_to_start() const noexcept
    {
        return !life_.is_paused() &&
               (has_ordered_task_to_start() || (!queue_.empty() && allows_ordinary_task()));
    }
    static key_line* line_of(const arrival& task) noexcept
    {
        return task.node ? task.node->line.get() : task.order.line;
    }

    /// How many tasks have been queued, plain or not.
    std::uint64_t entered() const noexcept { return queue_.tickets() + ordered_tickets_; }

    // working.cpp
    bool should_retire(worker_state& self, time_point time) noexcept;
    bool is_wanted_as_poller(std::size_t other_pollers) const noexcept;
    void summon_all(effects& then) noexcept;

    // living.cpp
    bool leave_to_workers() noexcept;
    void adopt_limits(effects& then) noexcept;
    void shut(effects& then) noexcept;
    void halt(effects& then) noexcept;
    void halt_if_io_stopped(effects& then) noexcept;
    void hold_work(effects& then) noexcept;
    void end_if_out_of_work(effects& then) noexcept;
    bool is_idle() const noexcept;
    bool has_terminated() const noexcept;
    bool is_met(const observer& waiting) const noexcept;

    // watching.cpp
    void watch_by(time_point time, effects& then) noexcept;
    void watch_soon(effects& then) noexcept;
    void expect_io() noexcept;
    void review_pollers(time_point time, std::uint64_t preemptions, effects& then) noexcept;
    bool review_reactor(time_point time, effects& then) noexcept;
    dormancy plan_next_round(time_point time, effects& then) noexcept;

    // regulating.cpp
    void wake_control(effects& then) noexcept;
    load_reading read_load(time_point time, const histogram& run_time) noexcept;
    void shed_jobs(time_point queued_before, effects& then) noexcept;
    bool may_shed(const queue_node& job) const noexcept;
    bool is_hopeless(const queue_node& job, const load& now, std::uint64_t ahead,
                     time_point time) const noexcept;
    void grow_for_expiry(effects& then) noexcept;

    // settling.cpp
    void settle(effects& then, bool wakes) noexcept;
    void start_threads(std::size_t at_least, effects& then) noexcept;
    void wake_workers(effects& then) noexcept;
    void post_pump(effects& then) noexcept;
    void unpark(effects& then) noexcept;
    void keep_alive_for(effects& then) noexcept;
    void publish() noexcept;
    void publish_wake() noexcept;
    void check_invariants() const noexcept;
    void apply_limits() noexcept;
    void set_max_queue_time(duration limit) noexcept;
    load current_load() const noexcept;
    load manual_load() const noexcept;
    std::size_t wanted_pollers() const noexcept;
    bool may_give_tasks() const noexcept;
    bool needs_unpark() const noexcept;
    bool has_pending_io(long other_own_work = 0) const noexcept;
    bool has_errand() const noexcept
    {
        return !errands_.empty() && !life_.is(life_cycle::phase::held);
    }
    bool does_io() const noexcept { return hints_.does_io.load(std::memory_order_relaxed); }
    std::size_t worker_limit() const noexcept
    {
        return configured_.max_threads + roster_.attached();
    }

    /// How many workers may run tasks at once.
    std::size_t task_limit() const noexcept
    {
        return std::min(configured_.max_threads, limits_.thread_limit) + roster_.attached();
    }
    std::size_t task_workers() const noexcept;

    // What a producer touches.
    alignas(2 * cache_line) mutable spin_lock lock_;
    bool stamps_posted_tasks_ = false;
    bool stamps_jobs_ = false;
    bool needs_wake_ = false;
    ordering ordering_ = ordering::nobodys;
    std::uint64_t ordered_tickets_ = 0;
    admission_window window_;
    wait_sampler sampler_;
    task_queue queue_;

    alignas(2 * cache_line) hints hints_;
    alignas(2 * cache_line) std::atomic<std::size_t> tracked_{0}; // to and from 0 under the lock
    alignas(2 * cache_line) std::atomic<std::size_t> pins_{0};
    std::atomic<std::size_t> markers_sent_{0}; // written under the lock
    std::atomic<std::size_t> markers_arrived_{0};
    std::atomic<std::size_t> completing_{0};

    alignas(2 * cache_line) core& owner_;
    work_source& io_;
    const pool_clock clock_;
    const bool starts_held_;
    const bool prestarts_;
    const std::size_t processors_;
    std::size_t max_waiting_;
    queue_options queue_options_;
    limits configured_;
    limits limits_; // less the threads that a caller of the `io_context` stands in for, and as
                    // `control_` has them

    life_cycle life_;
    roster roster_;
    waiting_room room_;
    permit_count permits_;
    start_backoff starts_;
    stall_detector stalls_;
    poller_tuner tuner_;
    overload_control control_;
    service_order order_;
    allowance allowance_;
    ordered_store store_;
    per_priority<std::uint64_t> refused_;
    per_priority<histogram> waits_; // all but those of the plain tasks that workers took
    per_priority<std::uint64_t> started_;
    histogram permit_waits_;
    waiter_list heirs_;
    counters counters_;

    std::size_t paced_workers_ = 0; // by which a bound in time is reckoned
    bool is_ordered_ = false;
    bool has_heirs_offerer_ = false;
    std::size_t ordinary_limit_ = limits::unbounded; // how many may run tasks below `high`
    bool holds_work_ = true;
    bool has_run_out_ = false; // and has stopped the `io_context` for that reason
    bool is_pump_pending_ = false;
    long pumps_ = 0; // pending, or run by a worker
    bool keeps_core_ = false;
    bool has_alert_ = false;
    bool has_planned_trim_ = false;
    bool has_probe_returned_ = false;   // since the watchdog's last round
    bool has_reported_handler_ = false; // that could not be refused
    std::size_t reserved_tasks_ = 0;    // whose threads are being started
    std::size_t calls_ = 0;
    std::size_t joiners_ = 0;
    std::size_t open_errands_ = 0;
    intrusive_list<errand, &errand::hook> errands_;
    observer_list observers_;
    stop_sources sources_;
    time_point next_watch_ = never;

    /// Since the last restart.
    struct
    {
        std::size_t aborted_jobs = 0;
        std::size_t posts_while_stopped = 0;
    } this_life_;
};

/// Makes a `permit` of one that the scheduler has counted.
struct permit_access
{
    static permit make(core& owner) noexcept { return permit(&owner); }
};

} // namespace spillway::detail
