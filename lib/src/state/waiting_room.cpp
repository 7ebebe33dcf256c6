// SPDX-License-Identifier: BSL-1.0

#include "state/waiting_room.hpp"

#include <algorithm>

namespace spillway::detail {

waiter_list& waiting_room::list_of(const waiter& producer) noexcept
{
    if (producer.wants_permit)
        return for_permit_;
    return producer.allowance > 0 ? past_allowance_ : line_;
}

void waiting_room::enter(waiter& producer, const limits& bounds) noexcept
{
    // Waking a thread for each free place would cost a flood two context switches a task. So at
    // first it waits until the queue is half empty.
    if (producer.is_thread) {
        const std::uint64_t half = (bounds.capacity + producer.allowance) / 2 + 1;
        producer.alert_ticket = producer.ticket - std::min(producer.ticket, half);
    }
    producer.is_waiting = true;
    list_of(producer).push_back(producer);
    exempt_ += producer.is_exempt ? 1 : 0;
    if (producer.deadline != never)
        by_deadline_.insert(producer);
    if (queue_node* const node = producer.owner)
        (producer.wants_permit ? node->permit_waiter : node->room_waiter) = &producer;
}

void waiting_room::leave(waiter& producer) noexcept
{
    producer.is_waiting = false;
    exempt_ -= producer.is_exempt ? 1 : 0;
    list_of(producer).erase(waiter_list::s_iterator_to(producer));
    if (producer.deadline != never)
        by_deadline_.erase(by_deadline_.iterator_to(producer));
    if (queue_node* const node = producer.owner)
        (producer.wants_permit ? node->permit_waiter : node->room_waiter) = nullptr;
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
    const auto has_room = [&](const waiter& producer) {
        // Follow-ups may keep the pool full for ever, but not the head of the queue.
        return producer.ticket < head_ticket + (bounds.capacity > 0 ? 1 : 0) ||
               without_waiters(now).has_room(bounds, producer.allowance);
    };
    if (!line_.empty() && has_room(line_.front()))
        return &line_.front();
    const auto found = std::ranges::find_if(past_allowance_, has_room);
    return found == past_allowance_.end() ? nullptr : &*found;
}

waiter* waiting_room::next_for_permit() noexcept
{
    return for_permit_.empty() ? nullptr : &for_permit_.front();
}

waiter* waiting_room::next_refusable() noexcept
{
    const auto found = std::ranges::find_if(line_, &waiter::owner);
    return found == line_.end() || !for_permit_.empty() ? next_for_permit() : &*found;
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
