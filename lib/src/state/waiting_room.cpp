// SPDX-License-Identifier: BSL-1.0

#include "state/waiting_room.hpp"

#include "state/allowance.hpp"
#include "state/flow.hpp"

#include <algorithm>
#include <utility>

namespace spillway::detail {

namespace {

bool has_lower(const per_priority<waiter_list>& lines, priority rank) noexcept
{
    return std::ranges::any_of(
        priorities, [&](priority lower) { return lower < rank && !lines[lower].empty(); });
}

bool is_full(std::size_t waiting, std::size_t most, bool outranks_some) noexcept
{
    return waiting >= most + (outranks_some ? allowance_on(most) : 0);
}

} // namespace

waiter_list& waiting_room::list_of(const waiter& producer) noexcept
{
    if (producer.wants_permit)
        return permit_lines_[producer.rank];
    if (producer.allowance > 0)
        return past_allowance_;
    if (producer.awaits_start)
        return until_start_;
    return producer.ticket == waiter::in_order ? ordered_lines_[producer.rank] : line_;
}

void waiting_room::enter(waiter& producer, const limits& bounds) noexcept
{
    // Waking a thread for each free place would cost a flood two context switches a task. So at
    // first it waits until the queue is half empty.
    if (producer.is_thread) {
        const std::uint64_t half = (bounds.capacity + producer.allowance) / 2 + 1;
        producer.alert_ticket = producer.ticket - std::min(producer.ticket, half);
        producer.is_patient = producer.allowance == 0;
    }
    producer.is_waiting = true;
    list_of(producer).push_back(producer);
    ++(producer.wants_permit ? for_permit_ : for_room_);
    exempt_ += producer.is_exempt ? 1 : 0;
    patient_ += producer.is_patient ? 1 : 0;
    if (producer.deadline != never)
        by_deadline_.insert(producer);
    if (queue_node* const node = producer.owner)
        producer.known_as = producer.wants_permit ? &node->permit_waiter : &node->room_waiter;
    if (producer.wants_permit && producer.owner->line)
        ++producer.owner->line->permit_waiters;
    if (producer.known_as)
        *producer.known_as = &producer;
}

void waiting_room::hurry(waiter& producer) noexcept
{
    producer.alert_ticket = 0;
    patient_ -= std::exchange(producer.is_patient, false) ? 1 : 0;
}

void waiting_room::leave(waiter& producer) noexcept
{
    hurry(producer);
    producer.is_waiting = false;
    --(producer.wants_permit ? for_permit_ : for_room_);
    exempt_ -= producer.is_exempt ? 1 : 0;
    list_of(producer).erase(waiter_list::s_iterator_to(producer));
    if (producer.deadline != never)
        by_deadline_.erase(by_deadline_.iterator_to(producer));
    if (producer.wants_permit && producer.owner->line)
        --producer.owner->line->permit_waiters;
    if (producer.known_as)
        *producer.known_as = nullptr;
}

bool waiting_room::is_full_for_room(priority rank, std::size_t most) const noexcept
{
    return is_full(for_room_ - past_allowance_.size() - exempt_, most,
                   has_lower(ordered_lines_, rank) || (rank > priority::normal && !line_.empty()));
}

bool waiting_room::is_full_for_permit(priority rank, std::size_t most) const noexcept
{
    return is_full(for_permit_, most, has_lower(permit_lines_, rank));
}

std::uint64_t waiting_room::first_ticket_in_line() const noexcept
{
    return line_.empty() ? UINT64_MAX : line_.front().ticket;
}

std::uint64_t waiting_room::alert_ticket() const noexcept
{
    std::uint64_t ticket = line_.empty() ? UINT64_MAX : line_.front().alert_ticket;
    for (const waiter& producer : past_allowance_)
        ticket = std::min(ticket, producer.alert_ticket);
    return ticket;
}

waiter* waiting_room::next_with_room(const limits& bounds, const load& now,
                                     std::uint64_t head_ticket) noexcept
{
    // Follow-ups may keep the pool full for ever, but not the head of the queue.
    const auto is_at_head = [&](const waiter& producer) {
        return head_ticket == UINT64_MAX ||
               producer.ticket < head_ticket + (bounds.capacity > 0 ? 1 : 0);
    };
    const auto has_room = [&](const waiter& producer) {
        return is_at_head(producer) || (!producer.awaits_start &&
                                        without_waiters(now).has_room(bounds, producer.allowance));
    };
    if (!line_.empty() && is_at_head(line_.front()))
        return &line_.front();
    for (waiter_list* const line : lines_in_turn()) {
        if (!line->empty() && has_room(line->front()))
            return &line->front();
    }
    const auto found = std::ranges::find_if(past_allowance_, has_room);
    return found == past_allowance_.end() ? nullptr : &*found;
}

std::array<waiter_list*, 6> waiting_room::lines_in_turn() noexcept
{
    using enum priority;
    return {&ordered_lines_[critical], &ordered_lines_[high], &line_,
            &ordered_lines_[normal],   &ordered_lines_[low],  &until_start_};
}

waiter* waiting_room::next_for_permit() noexcept
{
    const auto choice =
        permit_ladder_.choose([this](priority rank) { return !permit_lines_[rank].empty(); });
    if (!choice)
        return nullptr;
    permit_ladder_.note_end(*choice, 0); // they are shared by count
    return &permit_lines_[choice->rank].front();
}

waiter* waiting_room::next_refusable() noexcept
{
    if (for_permit_ > 0)
        return next_for_permit();
    for (waiter_list* const line : lines_in_turn()) {
        if (const auto found = std::ranges::find_if(*line, &waiter::owner); found != line->end())
            return &*found;
    }
    return nullptr;
}

waiter* waiting_room::next_overdue(time_point time) noexcept
{
    return next_deadline() <= time ? &*by_deadline_.begin() : nullptr;
}

time_point waiting_room::next_deadline() const noexcept
{
    return by_deadline_.empty() ? never : by_deadline_.begin()->deadline;
}

} // namespace spillway::detail
