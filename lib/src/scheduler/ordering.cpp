// SPDX-License-Identifier: BSL-1.0

// Tasks that have a priority, a tenant or a key: how they come in, take their turns, and leave.

#include "scheduler/scheduler.hpp"

#include <algorithm>

namespace spillway::detail {

void scheduler::add_flow(std::unique_ptr<flow> spare) noexcept
{
    const std::lock_guard lock(lock_);
    order_.flows().add_spare(std::move(spare));
}

// Null if the table needs a spare.
flow* scheduler::flow_of_tenant(const task_class& order, effects& then) noexcept
{
    tenant_ptr displaced;
    flow* const found = order_.flows().find_or_make(order.rank, *order.tenant, displaced);
    if (displaced)
        then.unused().name = std::move(displaced);
    return found;
}

bool scheduler::has_right_to_reserved_thread(const flow& owner) const noexcept
{
    return service_order::is_urgent(owner.rank) &&
           order_.urgent().ready + order_.urgent().running < limits_.reserved_threads;
}

reservation scheduler::try_append_ordered(const task_source& source, const task_class& order,
                                          queue_node* job, ordered_task_ptr& memory,
                                          bool& needs_memory) noexcept
{
    const std::lock_guard lock(lock_);
    if (!is_ordered_ || limits_.reserved_threads > 0 || stamps_jobs_ ||
        (job && job->verdict.load(std::memory_order_acquire) != queue_node::unclaimed))
        return {};
    flow* const owner = find_flow(order);
    if (!owner || (order.tenant && owner->weight != (*order.tenant)->weight) ||
        !window_.admits(entered(), [this] { return queue_.done(); }))
        return {};
    needs_memory = !memory && !store_.has_spare_for(*source.type);
    if (needs_memory)
        return {};
    return append_ordered(source, job, job ? job->line.get() : order.line, *owner,
                          std::move(memory));
}

reservation scheduler::append_ordered(const task_source& source, queue_node* job, key_line* line,
                                      flow& owner, ordered_task_ptr memory) noexcept
{
    const task_type& type = *source.type;
    const bool needs_wake = needs_wake_ && !(line && line->holder);
    ordered_task& added = store_.add(std::move(memory), type, sample_for(type, job, needs_wake));
    set_expiry(added.header(), type);
    added.owner = &owner;
    added.line = line;
    added.identity = job ? static_cast<const void*>(job) : &added;
    added.ticket = queue_.tickets();
    ++ordered_tickets_;
    ++owner.submitted;
    const bool is_evictable = type.kind != task_kind::handler && !(job && job->is_of_group);
    if (order_.add(added, is_evictable) && !hints_.has_ordered_task.load(std::memory_order_relaxed))
        hints_.has_ordered_task.store(true, std::memory_order_relaxed);

    const reservation made{.at = {.entry = &added.header(), .ticket = waiter::in_order},
                           .needs_wake = needs_wake,
                           .ordered = &added};
    if (needs_wake)
        pins_.fetch_add(1, std::memory_order_relaxed);
    if (job) {
        job->ordered = &added;
        append_job(made.at, source);
    }
    return made;
}

bool scheduler::is_line_too_long(const arrival& task) const noexcept
{
    const key_line* const line = line_of(task);
    return line && line->holder && control_.is_too_long_for_one_worker(line->length);
}

bool scheduler::has_room_in_order(const arrival& task, const flow& owner, const load& now) noexcept
{
    const key_line* const line = line_of(task);
    const bool is_held = line && line->holder;
    if (is_line_too_long(task))
        return false;
    if (now.has_room(limits_) || (!is_held && has_right_to_reserved_thread(owner)))
        return true;

    // A bound in time is on this task's own wait.
    if (queue_options_.max_wait() && now.has_room(configured_) &&
        order_.standing_of(owner, queue_.length()).ahead < limits_.capacity)
        return true;
    const policy& rule = task.when_full ? *task.when_full : queue_options_.when_full();
    return rule.type() != policy::kind::discard_oldest && takes_allowance(task, owner, now);
}

bool scheduler::takes_allowance(const arrival& task, const flow& owner, const load& now) noexcept
{
    allowance_.review(limits_.capacity, room_.without_waiters(now).excess(limits_),
                      entered() + reserved_tasks_ - now.backlog());
    const key_line* const line = line_of(task);
    return allowance_.admits(order_.standing_of(owner, queue_.length())) ||
           (line && current_load().has_free_worker() &&
            allowance_.admits_beside_hot_key(line->length, order_.held()));
}

// The oldest of the flow that has no producer waiting, and is built.
removed_task scheduler::evict_from(flow& victim, const arrival& task, const load& now,
                                   effects& then) noexcept
{
    auto* oldest =
        victim.evictable.empty() ? nullptr : static_cast<ordered_task*>(&victim.evictable.front());
    if (oldest && (!oldest->header().type.load(std::memory_order_acquire) ||
                   (oldest->job() && oldest->job()->room_waiter)))
        oldest = nullptr;
    if (&victim == &order_.plain_flow()) {
        const std::uint64_t limit =
            std::min(room_.first_ticket_in_line(), oldest ? oldest->ticket : UINT64_MAX);
        const task_queue::entry plain =
            queue_.remove_oldest_own(*task.evictor, limit, now.backlog());
        if (plain.type && plain.type->kind == task_kind::job)
            note_removed(*stored_node(plain.found->storage()), then);
        else if (plain.type)
            count_wait(priority::normal, nullptr, plain.found->sample(), never);
        if (plain.type) {
            count_refusal({});
            return {plain};
        }
    }
    if (!oldest)
        return {};
    ++victim.refused;
    ++refused_[victim.rank];
    return remove_ordered(*oldest, then);
}

// For one that has left the order of service, at `time` if that is known.
void scheduler::release_ordered(ordered_task& task, time_point time, effects& then) noexcept
{
    count_wait(task.owner->rank, task.owner, task.header().sample(), time);
    task.age_hook.unlink();
    if (queue_node* const job = task.job()) {
        job->ordered = nullptr;
        note_removed(*job, then);
    } else if (task.producer) {
        dismiss(*task.producer, then);
    }
}

removed_task scheduler::remove_ordered(ordered_task& task, effects& then) noexcept
{
    release_ordered(task, never, then); // first, as its flow may go with it
    order_.remove(task);
    queue_.count_removed();
    return {{&task.header(), task.header().type.load(std::memory_order_acquire)},
            ordered_task_ptr(&task)};
}

void scheduler::recycle(ordered_task& task, effects& then) noexcept
{
    if (!store_.keep_as_spare(task))
        then.unused().tasks.push_back(task);
}

void scheduler::end_task(worker_turn& turn, task_queue::reader& reader, effects& then) noexcept
{
    queue_.count_now(reader);
    if (!turn.entry)
        return;
    if (reader.last_ending() == outcome::expired) {
        ++turn.owner->refused;
        ++refused_[turn.owner->rank];
    }
    if (key_line* const strand = std::exchange(turn.strand, nullptr))
        pass_on_strand(*strand, then);
    recycle(static_cast<ordered_task&>(*std::exchange(turn.entry, nullptr)), then);
}

void scheduler::begin_task(worker_turn& turn, effects& then) noexcept
{
    auto& taken = static_cast<ordered_task&>(*turn.entry);
    record& header = taken.header();
    turn.strand = header.kind == task_kind::handler ? taken.line : nullptr;
    if (taken.job() ? taken.job()->room_waiter
                    : taken.producer) // it has overtaken those with places
        allowance_.note_unqueued();
    started_[turn.owner->rank] += header.weight;
    release_ordered(taken, turn.tasks == 1 ? turn.began : never, then);
}

void scheduler::take_turn(worker_turn& turn, task_queue::reader& reader, bool was_in_vain,
                          effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    if (was_in_vain)
        order_.undo(turn);
    end_task(turn, reader, then);

    const bool may_start = life_.starts_tasks() && !((starts_held_ || does_io()) && io_.stopped());
    const bool has_plain = !was_in_vain && !queue_.empty();
    if (!turn.owner || !may_start || has_plain || limits_.reserved_threads > 0 ||
        !order_.prolong(turn)) {
        const time_point time = now();
        if (turn.owner)
            order_.end(turn, time - turn.began);
        turn.began = time;
        turn.is_barred = !allows_ordinary_task();
        if (may_start)
            static_cast<service_turn&>(turn) = order_.take(
                has_plain ? std::optional(queue_.head_ticket()) : std::nullopt, turn.is_barred);
    }
    if (turn.entry)
        begin_task(turn, then);

    // A worker that goes from task to task changes nothing else, unless it has a key to pass on.
    const bool has_ready = order_.urgent().ready + order_.ordinary().ready > 0;
    const bool turns_plain =
        turn.owner && !turn.entry && order_.size() == 0 && limits_.reserved_threads == 0;
    is_ordered_ = is_ordered_ && !turns_plain;
    if (turns_plain || limits_.reserved_threads > 0 || (has_ready && needs_wake_) ||
        order_.flows().has_surplus() ||
        (room_.for_room() > 0 && room_.is_worth_review(limits_, current_load())))
        settle(then, true);
    else if (hints_.has_ordered_task.load(std::memory_order_relaxed) != has_ready)
        hints_.has_ordered_task.store(has_ready, std::memory_order_relaxed);
}

void scheduler::end_turn(worker_turn& turn, task_queue::reader& reader, time_point time,
                         effects& then) noexcept
{
    const transition step(*this, then);
    end_task(turn, reader, then);
    order_.end(turn, time - turn.began);
}

std::shared_ptr<key_line> scheduler::leave_line(queue_node& job, effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    if (job.line->holder == &job) {
        order_.pass_on(*job.line);
        if (job.line->holder)
            settle(then, true);
    }
    if (job.shares_permit && --job.line->spawns == 0)
        job.held_permit = permit_access::make(owner_);
    return std::move(job.line);
}

bool scheduler::enter_strand(key_line& line) noexcept
{
    const std::lock_guard lock(lock_);
    if (line.holder || !life_.is_running())
        return false;
    line.holder = &line;
    return true;
}

void scheduler::leave_strand(key_line& line, effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    const bool has_next = line.length > 0;
    pass_on_strand(line, then);
    if (has_next)
        settle(then, true);
}

void scheduler::pass_on_strand(key_line& line, effects& then) noexcept
{
    order_.pass_on(line);
    if (line.is_orphan && !line.holder)
        then.unused().line.reset(&line);
}

void scheduler::give_up_strand(std::unique_ptr<key_line> line, effects& then) noexcept
{
    const std::lock_guard lock(lock_);
    if (line->holder)
        line.release()->is_orphan = true; // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
    else
        then.unused().line = std::move(line);
}

removed_task scheduler::take_any_ordered(effects& then) noexcept
{
    const transition step(*this, then);
    ordered_task* const task = store_.oldest_own() ? store_.oldest_own() : store_.oldest_handler();
    if (!task)
        return {};
    key_line* const strand = task->job() ? nullptr : task->line;
    ++counters_.ended[outcome::abandoned];
    removed_task removed = remove_ordered(*task, then);
    if (strand && strand->is_orphan && !strand->holder)
        then.unused().line.reset(strand);
    return removed;
}

flow* scheduler::find_flow(const task_class& order) noexcept
{
    return order_.flows().find(order.rank, order.tenant ? order.tenant->get() : nullptr);
}

// For a task that does not enter the order of service.
void scheduler::count_offer(const task_class& order) noexcept
{
    if (flow* const owner = find_flow(order))
        ++owner->submitted;
}

void scheduler::count_refusal(const task_class& order) noexcept
{
    ++refused_[order.rank];
    if (flow* const owner = find_flow(order))
        ++owner->refused;
}

bool scheduler::allows_ordinary_task() const noexcept
{
    return order_.ordinary().running < ordinary_limit_;
}

// Whether an urgent task that has a right to a reserved thread has no worker to take it.
bool scheduler::needs_reserved_thread() const noexcept
{
    const service_order::tally& urgent = order_.urgent();
    const std::size_t with_right =
        std::min(urgent.ready + urgent.running, limits_.reserved_threads);
    return with_right > urgent.running &&
           with_right + order_.ordinary().running > current_load().workers;
}

share_report scheduler::read_shares() noexcept
{
    share_report report;
    const std::lock_guard lock(lock_);
    for (const priority rank : priorities) {
        report.by_priority[rank] = {order_.queued(rank), refused_[rank], waits_[rank],
                                    started_[rank]};
    }
    report.by_priority[priority::normal].queued += queue_.length();
    report.tenants = order_.flows().figures();
    return report;
}

} // namespace spillway::detail
