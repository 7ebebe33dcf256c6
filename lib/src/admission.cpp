// SPDX-License-Identifier: BSL-1.0

// How a task gets in: to the queue or to a new thread.

#include "core.hpp"
#include "task_access.hpp"
#include "wait_graph.hpp"

#include <spillway/executor.hpp>
#include <spillway/pool.hpp>

#include <algorithm>

namespace spillway::detail {
namespace {

// Stands in a record whose task threw while it was being copied there.
constexpr task_type never_built{0,
                                task_kind::handler,
                                [](void*) { this_thread.top->ending = outcome::rejected; },
                                [](void*, const error_code&) noexcept {},
                                nullptr,
                                nullptr,
                                [](void*) noexcept { return context(); }};

bool is_own_call(route way) noexcept
{
    return way != route::executor && way != route::tracked_executor;
}

// Posts the handler and waits until it has run, or has been destroyed with the pool.
void execute_and_wait(pool& target, std::size_t flags, const task_source& handler)
{
    event finished;
    const auto signal = [](event* flag) { flag->set(); };
    struct call
    {
        std::unique_ptr<event, decltype(signal)> on_destruction;
        task function;
        void operator()()
        {
            const awaited_task mark(on_destruction.get());
            function();
        }
    };
    with_source<call, task_kind::handler>(
        std::allocator<void>(),
        [&](const task_source& source) { core::of(target).execute(flags, source); },
        call{{&finished, signal}, task_access::build(handler)});
    const wait_edge edge(core::of(target), wait_edge::any_worker, &finished);
    finished.wait_until(never);
}

} // namespace

void execute(pool& target, std::size_t flags, const task_source& handler)
{
    if (flags & blocks_always) [[unlikely]]
        execute_and_wait(target, flags, handler);
    else
        core::of(target).execute(flags, handler);
}

BOOST_FORCEINLINE void core::execute(std::size_t flags, const task_source& handler)
{
    if (seems_full() && !(flags & tracks_work) && run_in_lane(handler)) [[unlikely]]
        return;
    door_lock lock(door_);
    if (passes_gate()) [[likely]]
        append(lock, handler, nullptr);
    else
        admit_slowly(lock,
                     {handler, flags & tracks_work ? route::tracked_executor : route::executor});
}

error_code core::admit(const request& arrival)
{
    door_lock lock(door_);
    if (!passes_gate())
        return admit_slowly(lock, arrival);
    enqueue(lock, arrival.source);
    return {};
}

load core::current_load() const noexcept
{
    return {queue_.tickets() + bypassed_ - queue_.done(),
            threads_ - std::min(threads_, workers_in_handlers()), own_threads()};
}

// Lets through what could neither start a thread, fill the pool nor set a new peak.
void core::reopen_gate(const load& now) noexcept
{
    if (closed_ || phase_ != phase::running || grows_for_any_task(limits_, now.threads))
        return;
    const std::uint64_t places = grows_before_queueing(limits_, now.threads) ? 0 : limits_.capacity;
    // A worker may start on a completion handler at any time, without telling the door.
    const bool counts_on_workers =
        !does_io_.load(std::memory_order_relaxed) && now.threads >= limits_.max_threads;
    const std::uint64_t room = places + (counts_on_workers ? now.workers : 0);
    headroom_ = static_cast<std::int64_t>(
        std::min<std::uint64_t>(room, counters_.peak_queued + now.workers));
}

// Admitted work gets to finish, so what it sends through the executor never meets the policy.
bool core::is_follow_up(route way) const noexcept
{
    return way == route::tracked_executor ||
           (way == route::executor && task_frame::on_stack(*this));
}

// Counts a post to a stopped pool. Returns true for the first that is clearly one too many.
bool core::floods_stopped_pool() noexcept
{
    constexpr std::size_t stragglers = 32;
    const std::size_t expected = options_.queue.capacity().value_or(options_.max_waiting);
    return !is_being_destroyed_ && posts_while_stopped_++ == std::max(expected, stragglers);
}

// Unlocks.
error_code core::admit_slowly(door_lock& lock, const request& arrival)
{
    for (bool may_grow = true;;) {
        // This task may take the queue so far over its bound that callers must wait.
        forget_fullness();
        keep_reactor_running();
        if (closed_ && is_own_call(arrival.way))
            return turn_away(lock, errc::closed, arrival);
        if (phase_ == phase::stopped && floods_stopped_pool()) {
            lock.unlock();
            report_flooded_while_stopped();
            lock.lock();
            continue;
        }

        load now = current_load();
        load busy = now;
        busy.tasks += completing_.load(std::memory_order_relaxed);
        const bool grows = may_grow && phase_ == phase::running && needs_thread(limits_, busy);
        // A new thread runs its first task unasked, so a `stop()` through the base must show here.
        const bool is_stopped = phase_ == phase::stopped || (grows && reactor_.stopped());
        if (grows && !is_stopped) {
            if (start_thread(lock, &arrival.source))
                return {};
            may_grow = false;
            continue;
        }
        const bool is_full = !now.has_room(limits_) && !is_stopped;
        if (is_full && !is_follow_up(arrival.way)) {
            if (const auto result = overflow(lock, arrival, now))
                return *result;
            continue;
        }
        ++now.tasks;
        note_backlog(now);
        if (is_full)
            ++counters_.queued_over_bound;
        else
            reopen_gate(now);
        enqueue(lock, arrival.source);
        return {};
    }
}

// A waiter's task is in the queue, but is not admitted yet.
load core::without_waiters(load now) const noexcept
{
    now.tasks -= std::min<std::uint64_t>(now.tasks, waiting_for_room());
    return now;
}

void core::note_backlog(const load& now) noexcept
{
    counters_.peak_queued =
        std::max<std::size_t>(counters_.peak_queued, without_waiters(now).backlog());
}

void core::enqueue(door_lock& lock, const task_source& source, waiter* producer)
{
    append(lock, source, producer);
}

// Unlocks. Once the record is published the pool may be destroyed, unless a worker awaits waking.
BOOST_FORCEINLINE void core::append(door_lock& lock, const task_source& source, waiter* producer)
{
    const task_type& type = *source.type;
    // Only the worker uses the I/O objects of a running pool, so nobody else has an order to keep.
    if (most_workers() <= 1 && type.kind == task_kind::handler &&
        (is_own_worker() || phase_ != phase::running))
        mark_next_task();
    const bool must_wake = sleepers_.wake_needed();
    const bool may_expire = stamps_every_task_ && type.kind == task_kind::posted;
    const place at = queue_.reserve(type, sampler_.next(must_wake || may_expire));
    if (producer) [[unlikely]]
        enrol_for_room(*producer, at.ticket);
    if (type.kind == task_kind::job)
        enqueue_job(at, source, producer);
    const wake_order order = must_wake ? prepare(sleepers_.pick()) : wake_order{};
    lock.unlock();

    if (type.kind != task_kind::job) {
        try {
            source.build(at.entry->storage());
        } catch (...) {
            at.entry->publish(never_built);
            deliver(order);
            throw;
        }
        at.entry->publish(type);
    }
    if (must_wake)
        deliver(order);
}

// Building a job only moves a pointer, so it is done under the door, where shutdown can rely on it.
void core::enqueue_job(const place& at, const task_source& source, waiter* producer) noexcept
{
    source.build(at.entry->storage());
    job& queued = *stored_job(at.entry->storage());
    queued.place_ = at;
    queued.is_queued_ = true;
    if (producer) {
        producer->owner = &queued;
        queued.waiter_ = producer;
    }
    if (queued.origin_ != this)
        intrusive_ptr_add_ref(this);
    queued.host_.store(this, std::memory_order_release);
    at.entry->publish(*source.type);
}

} // namespace spillway::detail
