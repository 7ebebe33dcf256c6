// SPDX-License-Identifier: BSL-1.0

#include "queue/task_queue.hpp"

#include <algorithm>
#include <utility>

namespace spillway::detail {

task_queue::task_queue()
{
    auto* const first = new segment;
    ::new (first->bytes) record;
    tail_ = head_ = oldest_own_ = unswept_ = cursor::at_start(*first);
}

task_queue::~task_queue()
{
    for (segment* list : {head_.holder, spare_}) {
        while (list)
            delete std::exchange(list, list->next);
    }
}

void task_queue::add_spare(std::unique_ptr<segment> added) noexcept
{
    const std::lock_guard lock(head_lock_);
    added->unlinked = true;
    recycle_if_unused(*added.release());
}

bool task_queue::add_segment() noexcept
{
    const std::lock_guard lock(head_lock_);
    segment* const added = spare_;
    if (!added)
        return false;
    spare_ = added->next;
    fewest_spare_ = std::min(fewest_spare_, --spare_count_);
    ::new (added) segment;
    for (std::size_t ahead = 0; ahead < prefetch_distance; ahead += cache_line)
        prefetch_for_writing(added->bytes + ahead);
    segment& full = *tail_.holder;
    ::new (added->bytes) record;
    added->first_ticket = tail_.ticket;
    added->previous = &full;
    full.next = added;
    full.records = static_cast<std::uint32_t>(tail_.ticket - full.first_ticket);
    tail_.next->publish(end_of_segment);
    tail_ = cursor::at_start(*added);
    unlink_if_all_removed(full);
    return true;
}

bool task_queue::pass_over_unbuilt() noexcept
{
    const std::lock_guard lock(head_lock_);
    // In this order: a later ticket shows that the header is written, and is no segment's end.
    // A job is built under the lock of the tail, and must stay where `remove` finds it.
    if (tickets() == head_.ticket || head_.next->type.load(std::memory_order_acquire) ||
        head_.next->kind == task_kind::job || awaits_release() ||
        stragglers_.size() == stragglers_.capacity())
        return false;
    stragglers_.push_back({head_.holder, head_.next, head_.ticket});
    has_stragglers_.store(true, std::memory_order_relaxed);
    ++head_.holder->readers;
    advance_head();
    return true;
}

bool task_queue::has_only_unbuilt_stragglers() const noexcept
{
    const std::lock_guard lock(head_lock_);
    return head_.ticket == tail_.ticket && !stragglers_.empty() && !first_built_straggler();
}

const place* task_queue::first_built_straggler() const noexcept
{
    // Backwards, so that one that is seen built shows its producer's earlier ones built too.
    const place* first = nullptr;
    for (auto next = stragglers_.rbegin(); next != stragglers_.rend(); ++next) {
        if (next->entry->type.load(std::memory_order_acquire))
            first = &*next;
    }
    return first;
}

task_queue::entry task_queue::take_straggler(const place& built, reader& consumer) noexcept
{
    const entry taken =
        hand_out(built, *built.entry->type.load(std::memory_order_acquire), consumer);
    --built.holder->readers;
    stragglers_.erase(stragglers_.begin() + (&built - stragglers_.data()));
    has_stragglers_.store(!stragglers_.empty(), std::memory_order_relaxed);
    return taken;
}

void task_queue::pin_for_taking(reader& consumer, const place& at) noexcept
{
    const std::lock_guard lock(head_lock_);
    pin(consumer, at.holder);
}

task_queue::entry task_queue::take(reader& consumer, const place& at) noexcept
{
    const std::lock_guard lock(head_lock_);
    if (at.ticket < head_.ticket || at.entry->removed)
        return {};
    const task_type* const type = at.entry->type.load(std::memory_order_acquire);
    if (!type)
        return {at.entry};
    at.entry->removed = true;
    return hand_out(at, *type, consumer);
}

void task_queue::move_cursors(const segment& from, cursor to) noexcept
{
    for (cursor* const kept : {&oldest_own_, &unswept_}) {
        if (kept->holder == &from)
            *kept = to;
    }
}

void task_queue::leave_segment() noexcept
{
    segment& left = *head_.holder;
    head_ = cursor::at_start(*left.next);
    taken_.store(head_.ticket, std::memory_order_relaxed);
    move_cursors(left, head_);
    left.unlinked = true;
    recycle_if_unused(left);
}

void task_queue::pin(reader& consumer, segment* holder) noexcept
{
    if (holder)
        ++holder->readers;
    if (segment* const old = std::exchange(consumer.pinned_, holder)) {
        --old->readers;
        recycle_if_unused(*old);
    }
}

void task_queue::recycle_if_unused(segment& holder) noexcept
{
    if (!holder.unlinked || holder.readers > 0)
        return;

    holder.next = std::exchange(spare_, &holder);
    ++spare_count_;
}

void task_queue::free_unneeded_segments() noexcept
{
    segment* unneeded = nullptr;
    {
        const std::lock_guard lock(head_lock_);
        for (; fewest_spare_ > 1; --fewest_spare_, --spare_count_) {
            segment* const taken = std::exchange(spare_, spare_->next);
            taken->next = std::exchange(unneeded, taken);
        }
        fewest_spare_ = spare_count_;
    }
    while (unneeded)
        delete std::exchange(unneeded, unneeded->next);
}

void task_queue::count_early(reader& consumer, outcome way) noexcept
{
    const std::lock_guard lock(head_lock_);
    consumer.ended(way);
    count(consumer);
    consumer.state_ = reader::state::lingering;
    ++lingering_;
}

void task_queue::release(reader& consumer) noexcept
{
    const std::lock_guard lock(head_lock_);
    count(consumer);
    pin(consumer, nullptr);
}

void task_queue::alert_from(std::uint64_t ticket) noexcept
{
    const std::lock_guard lock(head_lock_);
    alert_ticket_ = ticket;
}

task_queue::totals task_queue::read_totals() const noexcept
{
    const std::lock_guard lock(head_lock_);
    return {done(), lingering_, ended_};
}

void task_queue::mark_removed(segment& holder, record& entry) noexcept
{
    entry.removed = true;
    ++holder.removed;
    ++left_;
    count_done();
}

// Without this, submitting and cancelling behind blocked workers would use ever more memory.
void task_queue::unlink_if_all_removed(segment& holder) noexcept
{
    if (&holder == head_.holder || holder.removed != holder.records)
        return;
    holder.previous->next = holder.next;
    holder.next->previous = holder.previous;
    move_cursors(holder, cursor::at_start(*holder.next));
    holder.unlinked = true;
    recycle_if_unused(holder);
}

bool task_queue::remove(const place& at) noexcept
{
    const std::lock_guard lock(head_lock_);
    if (at.ticket < head_.ticket || at.entry->removed)
        return false;
    mark_removed(*at.holder, *at.entry);
    unlink_if_all_removed(*at.holder);
    return true;
}

bool task_queue::seek(cursor& from, bool (*wanted)(record&)) noexcept
{
    while (from.next != tail_.next) {
        if (from.next->type.load(std::memory_order_relaxed) == &end_of_segment)
            from = cursor::at_start(*from.holder->next);
        else if (!from.next->removed && wanted(*from.next))
            return true;
        else
            from = from.next_record();
    }
    return false;
}

task_queue::entry task_queue::remove_oldest_own(reader& consumer, std::uint64_t limit,
                                                std::uint64_t newest) noexcept
{
    const auto is_own = [](record& each) {
        return each.kind == task_kind::posted ||
               (each.kind == task_kind::job && !stored_node(each.storage())->is_of_group);
    };
    const std::lock_guard lock(head_lock_);
    std::uint64_t spared = tail_.ticket - left_ - std::min(tail_.ticket - left_, newest);
    entry unbuilt;
    for (const place& straggler : stragglers_) {
        if (spared > 0) {
            --spared;
            continue;
        }
        if (!is_own(*straggler.entry))
            continue;
        if (straggler.entry->type.load(std::memory_order_acquire)) {
            count_done();
            return take_straggler(straggler, consumer);
        }
        unbuilt.found = straggler.entry;
    }

    if (oldest_own_.ticket < head_.ticket)
        oldest_own_ = head_;
    seek(oldest_own_, is_own);
    cursor first = head_;
    for (; spared > 0 && seek(first, [](record&) { return true; }); --spared)
        first = first.next_record();
    if (first.ticket <= oldest_own_.ticket)
        first = oldest_own_;
    for (cursor at = first; seek(at, is_own) && at.ticket < limit; at = at.next_record()) {
        if (const task_type* const type = at.next->type.load(std::memory_order_acquire)) {
            pin(consumer, at.holder);
            mark_removed(*at.holder, *at.next);
            unlink_if_all_removed(*at.holder);
            return {at.next, type};
        }
        unbuilt.found = at.next;
    }
    return unbuilt;
}

void task_queue::remove_jobs(const job_adopter& adopts) noexcept
{
    const std::lock_guard lock(head_lock_);
    for (cursor at = head_; seek(at, [](record& each) { return each.kind == task_kind::job; });
         at = at.next_record()) {
        if (adopts(*stored_node(at.next->storage())))
            mark_removed(*at.holder, *at.next);
    }
}

void task_queue::remove_stale_jobs(time_point time, const job_adopter& adopts) noexcept
{
    const std::lock_guard lock(head_lock_);
    if (unswept_.ticket < head_.ticket)
        unswept_ = head_;
    while (seek(unswept_, [](record&) { return true; })) {
        const cursor at = unswept_;
        if (at.next->weight != 0 && at.next->queued_at() >= time)
            return;
        unswept_ = at.next_record();
        if (at.next->weight != 0 && at.next->kind == task_kind::job &&
            adopts(*stored_node(at.next->storage()))) {
            mark_removed(*at.holder, *at.next);
            unlink_if_all_removed(*at.holder);
        }
    }
}

std::size_t task_queue::length() const noexcept
{
    const std::lock_guard lock(head_lock_);
    return tail_.ticket - left_;
}

} // namespace spillway::detail
