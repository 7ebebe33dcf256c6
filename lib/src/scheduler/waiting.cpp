// SPDX-License-Identifier: BSL-1.0

// Producers that wait for room or a permit, and jobs that leave other than through a worker.

#include "scheduler/scheduler.hpp"

namespace spillway::detail {

void scheduler::leave_room(waiter& producer) noexcept
{
    if (producer.wants_permit)
        add_sample(permit_waits_, now() - producer.since);
    room_.leave(producer);
}

void scheduler::dismiss(waiter& producer, effects& then) noexcept
{
    leave_room(producer);
    then.released.push_back(producer);
}

void scheduler::admit_waiters(effects& then) noexcept
{
    while (has_alert_ || room_.for_room() > 0) {
        // The alert is set before the check, so room that appears after the check raises it.
        has_alert_ = room_.for_room() > 0;
        queue_.alert_from(room_.alert_ticket());
        const load now = current_load();
        waiter* const producer = room_.next_with_room(
            limits_, now, life_.has_stopped() ? UINT64_MAX : queue_.head_ticket());
        if (!producer)
            return;
        counters_.events.queued_over_bound += producer->allowance > 0 ? 1 : 0;
        dismiss(*producer, then);
        window_.note_backlog(room_.without_waiters(now).backlog());
    }
}

// If a worker has just taken its task, it is admitted after all.
void scheduler::refuse(waiter& producer, errc reason, node_list& refused, effects& then) noexcept
{
    queue_node& job = *producer.owner;
    if (producer.wants_permit || take_out(job, then)) {
        producer.refusal = reason;
        refused.push_back(job);
        counters_.never_queued += producer.wants_permit ? 1 : 0;
        ++counters_.ended[outcome::rejected];
        count_refusal(task_class::of(job));
    }
    if (producer.is_waiting)
        dismiss(producer, then);
}

void scheduler::review_wait(waiter& producer, patience now, effects& then) noexcept
{
    const transition step(*this, then);
    room_.hurry(producer);
    admit_waiters(then);
    if (producer.is_waiting && now == patience::must_go) {
        ++counters_.events.queued_over_bound;
        dismiss(producer, then);
    } else if (producer.is_waiting && now == patience::timed_out) {
        refuse(producer, errc::full, then.timed_out, then);
    }
}

bool scheduler::try_take_permit() noexcept
{
    const std::lock_guard lock(lock_);
    return !life_.is_closed() && permits_.try_take();
}

admission scheduler::admit_for_permit(queue_node& job, const arrival& task, effects& then) noexcept
{
    using enum admission::step;
    const std::lock_guard lock(lock_);
    const task_class order = task_class::of(job);
    if (life_.is_closed())
        return refuse(errc::closed, order);
    if (job.verdict.load(std::memory_order_acquire) != queue_node::unclaimed)
        return refuse(errc::expired, order);

    key_line* const line = job.line.get();
    const bool has_waiters = line && line->permit_waiters > 0;
    const bool is_available =
        !has_waiters && (!permits_.is_exhausted() || (line && line->spawns > 0));
    const priority rank = has_waiters ? line->permit_rank : job.rank;
    const policy& rule = task.when_full ? *task.when_full : queue_options_.when_full();
    if (!is_available &&
        (decide_overflow(rule.type(), task.from).action != overflow_action::suspend ||
         task.from.must_not_wait || room_.is_full_for_permit(rank, max_waiting_)))
        return refuse(errc::full, order);

    // One with a key must not overtake an heir on its way to the queue.
    const bool goes_on = is_available && !(line && has_heirs_offerer_);
    if (!goes_on && !task.producer)
        return {.next = needs_suspended_waiter, .wait_limit = rule.wait_limit()};
    if (is_available && grant_permit(job))
        permits_.try_take();
    if (goes_on)
        return {queued};

    task.producer->owner = &job;
    if (is_available) {
        heirs_.push_back(*task.producer);
        return {waits};
    }
    if (line)
        line->permit_rank = rank;
    task.producer->wants_permit = true;
    task.producer->since = now();
    task.producer->rank = rank;
    room_.enter(*task.producer, limits_);
    watch_by(task.producer->deadline, then);
    keep_alive_for(then);
    return {waits};
}

// Returns whether that uses one up.
bool scheduler::grant_permit(queue_node& job) noexcept
{
    job.shares_permit = job.line != nullptr;
    if (job.line)
        return job.line->spawns++ == 0;
    job.held_permit = permit_access::make(owner_);
    return true;
}

bool scheduler::pass_permits_on() noexcept
{
    for (waiter* next = nullptr; !permits_.is_exhausted() && (next = room_.next_for_permit());) {
        if (grant_permit(*next->owner))
            permits_.try_take();
        leave_room(*next);
        heirs_.push_back(*next);
    }
    return !heirs_.empty() && !std::exchange(has_heirs_offerer_, true);
}

bool scheduler::release_permit(effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    permits_.give_back();
    const bool has_heirs = pass_permits_on();
    if (!observers_.empty()) // a drain may be waiting for it
        settle(then, true);
    return has_heirs;
}

scheduler::heir scheduler::next_heir(effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    has_heirs_offerer_ = !heirs_.empty();
    if (heirs_.empty())
        return {};
    const waiter& next = heirs_.front();
    then.released.splice(then.released.end(), heirs_, heirs_.begin());
    return {next.owner, next.deadline};
}

// The wait ends at `end`, or now if that is `never`.
void scheduler::count_wait(priority rank, flow* owner, wait_sample sample, time_point end) noexcept
{
    if (sample.weight == 0)
        return;
    const duration waited = std::max((end == never ? now() : end) - sample.queued_at, duration());
    add_sample(waits_[rank], waited, sample.weight);
    if (owner) {
        owner->waits += sample.weight;
        owner->wait_sum += waited * sample.weight;
    }
}

void scheduler::note_removed(queue_node& queued, effects& then) noexcept
{
    count_wait(priority::normal, nullptr, std::exchange(queued.sample, {}), never);
    queued.is_queued = false;
    if (queued.room_waiter)
        dismiss(*queued.room_waiter, then);
}

bool scheduler::take_out(queue_node& queued, effects& then) noexcept
{
    if (queued.ordered) {
        recycle(*remove_ordered(*queued.ordered, then).memory.release(), then);
        return true;
    }
    if (!queued.is_queued || !queue_.remove(queued.position))
        return false;
    note_removed(queued, then);
    return true;
}

// If the job is not found, whoever has it loses the claim and counts it.
bool scheduler::withdraw(queue_node& claimed, outcome ending, effects& then) noexcept
{
    const transition step(*this, then);
    if (claimed.origin_pool == &owner_ && claimed.permit_waiter) {
        ++counters_.never_queued;
        dismiss(*claimed.permit_waiter, then);
    } else if (claimed.host_pool.load(std::memory_order_relaxed) != &owner_ ||
               !take_out(claimed, then)) {
        return false;
    } else if (ending == outcome::expired) {
        grow_for_expiry(then);
    }
    ++counters_.ended[ending];
    if (ending == outcome::expired)
        count_refusal(task_class::of(claimed));
    return true;
}

queue_node* scheduler::take_to_run(queue_node& awaited, effects& then) noexcept
{
    const transition step(*this, then);
    if (life_.is_paused())
        return nullptr;
    queue_node* taken = &awaited;
    if (awaited.ordered && awaited.ordered->line) {
        auto* const first = static_cast<ordered_task*>(awaited.ordered->line->ready);
        if (!first)
            return nullptr;
        taken = first->job();
        release_ordered(*first, never, then);
        order_.take_out_of_turn(*first);
        queue_.count_removed();
        recycle(*first, then);
    } else if (!take_out(awaited, then)) {
        return nullptr;
    }
    begin_caller_run();
    return taken;
}

removed_task scheduler::abandon_oldest(task_queue::reader& pin, effects& then) noexcept
{
    const transition step(*this, then);
    ordered_task* const ordered = store_.oldest_own();
    removed_task oldest{
        queue_.remove_oldest_own(pin, ordered ? ordered->ticket : queue_.tickets())};
    if (oldest.type && oldest.type->kind == task_kind::job) // from `try_post`, or since a restart
        note_removed(*stored_node(oldest.found->storage()), then);
    else if (oldest.type)
        count_wait(priority::normal, nullptr, oldest.found->sample(), never);
    if (!oldest && ordered) {
        const bool is_built = ordered->header().type.load(std::memory_order_acquire) != nullptr;
        oldest = is_built ? remove_ordered(*ordered, then) : removed_task{{&ordered->header()}};
    }
    counters_.ended[outcome::abandoned] += oldest.type ? 1 : 0;
    return oldest;
}

void scheduler::remove_jobs(effects& then) noexcept
{
    node_list removed;
    queue_.remove_jobs([&](queue_node& job) {
        if (!job.is_posted)
            removed.push_back(job);
        return !job.is_posted;
    });
    for (queue_node& job : removed)
        note_removed(job, then);
    store_.for_each_own([&](ordered_task& task) {
        if (queue_node* const job = task.job(); job && !job->is_posted && take_out(*job, then))
            removed.push_back(*job);
    });
    this_life_.aborted_jobs += removed.size();
    counters_.ended[outcome::cancelled] += removed.size();
    then.aborted.splice_after(then.aborted.before_begin(), removed);
}

void scheduler::abort_jobs(effects& then) noexcept
{
    const transition step(*this, then);
    remove_jobs(then);
}

} // namespace spillway::detail
