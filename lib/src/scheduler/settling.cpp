// SPDX-License-Identifier: BSL-1.0

// What follows from the states, whatever has changed them.

#include "scheduler/scheduler.hpp"

#include <boost/assert.hpp>

#include <algorithm>

namespace spillway::detail {
namespace {

// A store would take the line from every reader, even if it changed nothing.
template <class T>
void update_hint(std::atomic<T>& hint, T value) noexcept
{
    if (hint.load(std::memory_order_relaxed) != value)
        hint.store(value);
}

} // namespace

scheduler::scheduler(core& owner, work_source& io, const options& settings, bool starts_held,
                     std::size_t processors, pool_clock clock)
    : sampler_(clock, settings.before_task || settings.after_task),
      owner_(owner),
      io_(io),
      clock_(clock),
      starts_held_(starts_held),
      prestarts_(starts_held || settings.prestart),
      processors_(processors),
      max_waiting_(settings.max_waiting),
      queue_options_(settings.queue),
      configured_(limits_of(settings)),
      limits_(configured_),
      permits_(settings.permits)
{
    io_.retain();
    set_max_queue_time(settings.max_queue_time);
    control_.configure(settings, 0);
    apply_limits();
}

void scheduler::refresh(effects& then) noexcept
{
    const transition step(*this, then);
}

void scheduler::settle(effects& then, bool wakes) noexcept
{
    update_hint(hints_.is_alone, worker_limit() <= 1); // before the markers are counted
    if (limits_.reserved_threads > 0)
        apply_limits();
    if (order_.flows().has_surplus())
        order_.flows().trim(then.unused().flows);
    if (control_.governs_pool() && queue_.done() != entered())
        wake_control(then);
    admit_waiters(then);
    end_if_out_of_work(then);
    start_threads(keeps_core_ ? limits_.core_threads : 0, then);
    if (roster_.present() == 0 && open_errands_ == 0 && life_.terminate())
        then.terminates = true;
    if (wakes)
        wake_workers(then);
    if (life_.is_running() && queue_.has_spare_segments() &&
        !std::exchange(has_planned_trim_, true))
        watch_by(now() + stall_detector::memory, then);
    keep_alive_for(then);

    for (auto next = observers_.begin(); next != observers_.end();) {
        observer& waiting = *next++;
        if (is_met(waiting)) {
            waiting.is_waiting = false;
            then.met.splice(then.met.end(), observers_, observers_.iterator_to(waiting));
        }
    }
    publish();
    check_invariants();
}

void scheduler::keep_alive_for(effects& then) noexcept
{
    if (then.runs_user_code()) {
        then.kept_by = effects::hold::call;
        ++calls_;
    } else if (then.uses_pool()) {
        then.kept_by = effects::hold::pin;
        pins_.fetch_add(1, std::memory_order_relaxed);
    }
}

void scheduler::apply_limits() noexcept
{
    std::size_t lent = life_.is_run_by(runner::caller_and_workers) ? 1 : 0;
    if (life_.is_run_by(runner::caller) || is_manual())
        lent = configured_.max_threads;
    if (!life_.is_paused()) // or a bound in time would shrink as they retire
        paced_workers_ = roster_.task_workers() + lent;
    limits_ = control_.applied_to(configured_, paced_workers_);
    ordinary_limit_ = limits::unbounded;
    if (limits_.reserved_threads > 0) { // they count only while there are urgent tasks for them
        ordinary_limit_ = limits_.thread_limit + roster_.attached();
        limits_.thread_limit +=
            std::min(limits_.reserved_threads, order_.urgent().ready + order_.urgent().running);
        is_ordered_ = true;
    }
    stamps_jobs_ = queue_options_.max_wait().has_value();
    limits_.core_threads -= std::min(limits_.core_threads, lent);
    limits_.max_threads -= std::min(limits_.max_threads, lent);
}

void scheduler::set_max_queue_time(duration limit) noexcept
{
    stamps_posted_tasks_ = limit != duration::max();
    hints_.max_queue_time.store(limit, std::memory_order_relaxed);
}

// Those over an adaptive limit, or in a paused pool, count only until they have ended their tasks.
std::size_t scheduler::task_workers() const noexcept
{
    const std::size_t on_tasks = limits_.reserved_threads > 0
                                     ? order_.urgent().running + order_.ordinary().running
                                     : roster_.count(activity::working);
    if (life_.is_paused())
        return std::min(roster_.task_workers(), on_tasks);
    return std::min(roster_.task_workers(),
                    std::max(limits_.thread_limit + roster_.attached(), on_tasks));
}

// Only a task that is being run has a worker. A synchronous queue would then take none.
load scheduler::manual_load() const noexcept
{
    const std::uint64_t tasks = entered() - queue_.done();
    const std::size_t running =
        tasks - std::min<std::uint64_t>(tasks, queue_.length() + order_.size());
    const bool hands_off = configured_.capacity == 0 && !life_.is_paused();
    return {
        tasks,
        std::max(running, hands_off ? configured_.max_threads - configured_.reserved_threads : 0),
        0, order_.held()};
}

load scheduler::current_load() const noexcept
{
    if (is_manual()) [[unlikely]]
        return manual_load();
    const std::size_t in_handlers =
        does_io() ? roster_.pollers_in_handlers(stalls_.has_stalled()) : 0;
    const std::size_t lent = life_.is_paused() ? 0 : configured_.max_threads - limits_.max_threads;
    return {entered() + reserved_tasks_ - queue_.done(),
            std::min(task_workers(), roster_.workers() - in_handlers) + lent,
            roster_.task_threads(), order_.held()};
}

void scheduler::start_threads(std::size_t at_least, effects& then) noexcept
{
    if (!starts_.allows_retry() || is_manual())
        return;
    const auto start = [&] {
        roster_.reserve(false);
        ++then.threads_to_start;
    };
    const auto is_short_of_threads = [&] {
        return roster_.task_threads() < std::min(at_least, limits_.max_threads) ||
               (!life_.is_paused() && roster_.task_threads() < limits_.most_task_threads() &&
                (needs_reserved_thread() || backlog_needs_thread(limits_, current_load())));
    };
    while (life_.is_running() && is_short_of_threads()) {
        if (!roster_.promote())
            start();
    }
    if (has_errand() && roster_.workers() == 0 && life_.is_run_by(runner::workers))
        start();
}

// Asio chooses which poller gets a handler, so a trickle keeps them all alive. Workers that should
// be able to retire therefore park, until the watchdog finds that they are needed.
std::size_t scheduler::wanted_pollers() const noexcept
{
    const std::size_t core = !limits_.core_threads_retire || does_io() ? limits_.core_threads : 0;
    const std::size_t all =
        std::max({std::size_t{1}, core + roster_.attached(), stalls_.needed_pollers()});
    return tuner_.is_thinned() ? poller_tuner::fewer_than(all, processors_) : all;
}

bool scheduler::may_give_tasks() const noexcept
{
    return life_.starts_tasks() && roster_.count(activity::searching) == 0 &&
           roster_.has_task_slot(task_limit());
}

// In a pool that does I/O any poller may be stuck in a handler, so one more joins them for a task.
bool scheduler::needs_unpark() const noexcept
{
    const std::size_t pollers = roster_.count(activity::polling);
    return roster_.count(activity::parked) > 0 &&
           (pollers == 0 || (does_io() && !tuner_.is_thinned() && pollers <= wanted_pollers()));
}

void scheduler::wake_workers(effects& then) noexcept
{
    if (may_give_tasks() && has_task_to_start()) {
        // A worker backs off between its looks at a task that is being built. `poll()` could not.
        const bool has_ordered = has_ordered_task_to_start();
        if (!has_ordered && !life_.is_run_by(runner::workers) &&
            queue_.has_only_unbuilt_stragglers())
            watch_soon(then);
        else if (has_ordered || !has_markers())
            post_pump(then);
        if (needs_unpark())
            unpark(then);
    }

    if (life_.is_running() && roster_.count(activity::parked) > 0) {
        const std::size_t idle =
            roster_.count(activity::polling) + roster_.count(activity::searching);
        const bool all_sleep = roster_.count(activity::parked) == roster_.workers();
        if (all_sleep || (idle < wanted_pollers() && (does_io() || has_pending_io())))
            unpark(then);
    }

    // A call through an `io_context&` runs nothing of ours unless a pump lies in wait for it.
    const bool awaits_caller =
        starts_held_ && !life_.is_running() && roster_.present() + calls_ == 0;
    if (awaits_caller || roster_.awaits_poller() ||
        (!errands_.empty() && !life_.is_run_by(runner::workers)))
        post_pump(then);
}

void scheduler::post_pump(effects& then) noexcept
{
    if (is_pump_pending_ || life_.is_being_destroyed())
        return;
    hold_work(then);
    then.posts_pump = is_pump_pending_ = true;
    ++pumps_;
}

void scheduler::unpark(effects& then) noexcept
{
    if (worker_state* const sleeper = roster_.unpark())
        then.woken.push_back(*sleeper);
}

// A running handler counts. While a pump or a probe is on its way in, the answer may be a false no.
bool scheduler::has_pending_io(long other_own_work) const noexcept
{
    const long own = (holds_work_ ? 1 : 0) + pumps_ + (stalls_.is_probing() ? 1 : 0);
    return io_.outstanding() > own + other_own_work;
}

// The one place that decides what may pass without a transition.
void scheduler::publish() noexcept
{
    const bool must_wake_control = control_.governs_pool() && !control_.is_awake();
    if (life_.starts_tasks() && !is_manual() && !life_.is_closed() && holds_work_ &&
        reserved_tasks_ == 0 && !must_wake_control) {
        // A worker may start on a completion handler at any time, without telling anybody.
        const bool are_free =
            !does_io() && !is_ordered_ && roster_.task_threads() >= limits_.most_task_threads();
        const std::size_t lent = configured_.max_threads - limits_.max_threads;
        window_.open(limits_, {0, task_workers() + lent, roster_.task_threads()}, are_free);
    } else {
        window_.close();
    }

    if (worker_limit() > 1 || life_.is_being_destroyed())
        ordering_ = ordering::nobodys;
    else if (life_.is_running() && life_.is_run_by(runner::workers) && !is_manual())
        ordering_ = ordering::workers;
    else
        ordering_ = ordering::everybodys;

    update_hint(hints_.is_running, life_.is_running());
    update_hint(hints_.starts_tasks, life_.starts_tasks());
    update_hint(hints_.is_paused, life_.is_paused());
    update_hint(hints_.is_ordered, is_ordered_);
    update_hint(hints_.workers, roster_.workers());
    // The tasks behind a key depend on its holder alone, and those of a paused pool on no worker.
    const std::size_t enough_to_stall = std::min(
        roster_.workers(), order_.held() > 0 ? 1 : worker_limit() - limits_.reserved_threads);
    update_hint(hints_.enough_to_stall, life_.is_paused() ? SIZE_MAX : enough_to_stall);
    update_hint(hints_.shelf_size, life_.starts_tasks() ? shelf_size(limits_) : 0);
    update_hint(hints_.has_ordered_task, order_.urgent().ready + order_.ordinary().ready > 0);
    publish_wake();
}

void scheduler::publish_wake() noexcept
{
    needs_wake_ = may_give_tasks() && (!is_pump_pending_ || needs_unpark());
    hints_.needs_wake.store(needs_wake_, std::memory_order_relaxed);
    hints_.pollers.store(roster_.count(activity::polling), std::memory_order_relaxed);
    hints_.own_work.store((holds_work_ ? 1 : 0) + pumps_, std::memory_order_relaxed);
}

void scheduler::check_invariants() const noexcept
{
    BOOST_ASSERT(roster_.is_consistent());
    BOOST_ASSERT(queue_.done() + order_.size() <= entered());
    BOOST_ASSERT(is_ordered_ || order_.size() == 0);
    BOOST_ASSERT(pumps_ >= (is_pump_pending_ ? 1 : 0));
    BOOST_ASSERT(errands_.size() <= open_errands_);
    BOOST_ASSERT(counters_.events.running_on_callers <= calls_);
    BOOST_ASSERT(room_.for_permit() == 0 || permits_.is_exhausted());
    BOOST_ASSERT(holds_work_ || life_.is_running());
    BOOST_ASSERT(life_.is_running() || roster_.count(activity::parked) == 0);
    BOOST_ASSERT(!life_.has_stopped() || room_.for_room() + room_.for_permit() == 0);
}

} // namespace spillway::detail
