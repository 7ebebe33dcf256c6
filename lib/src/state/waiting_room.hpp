// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"
#include "state/growth.hpp"
#include "state/priority_ladder.hpp"

#include <spillway/detail/queue_node.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/error.hpp>

#include <boost/intrusive/set.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

namespace spillway::detail {

/// A producer that waits for room or for a permit.
///
/// One that waits for room has its task in the queue already, over the bound, so it keeps its turn
/// whatever comes after it. It only waits to be told that the task is now within the bound.
struct waiter : boost::intrusive::set_base_hook<>
{
    /// The ticket of a task that is in the order of service, which releases its waiter itself.
    static constexpr std::uint64_t in_order = UINT64_MAX - 1;

    list_hook hook;
    priority rank = priority::normal;
    waiter** known_as = nullptr; ///< Its task's pointer to it, if that has one.
    bool awaits_start = false; ///< Room in the pool is not enough, as its key has too long a line.
    bool is_patient = false;   ///< It is content to hear when the queue is half empty.
    bool is_waiting = false;
    bool wants_permit = false;
    bool is_exempt = false;      ///< From `max_waiting`, as something else bounds its kind.
    bool is_thread = false;      ///< Otherwise it is a suspended call's, and is freed on release.
    queue_node* owner = nullptr; ///< Null for a handler; a counted reference if it wants a permit.
    std::uint64_t ticket = 0;
    std::uint64_t allowance = 0;    ///< How far over the bound it may be let in.
    std::uint64_t alert_ticket = 0; ///< Workers look for room for it from this task on.
    time_point deadline = never;    ///< Of a suspended call; a thread keeps its own.
    time_point since{};             ///< If it wants a permit.
    std::optional<errc> refusal;
    std::shared_ptr<void> notice; ///< See `job::admission_notice`.

    friend bool operator<(const waiter& a, const waiter& b) noexcept
    {
        return a.deadline < b.deadline;
    }
};

using waiter_list = intrusive_list<waiter, &waiter::hook>;

/// Who waits, and whose turn it is. Threads and suspended calls stand in line together, by
/// priority. A thread that is only past its allowance does not stand in line. Each query returns
/// null if there is nobody.
class waiting_room
{
public:
    void enter(waiter& producer, const limits& bounds) noexcept;
    void leave(waiter& producer) noexcept;

    /// From now on it is to hear of the first free place.
    void hurry(waiter& producer) noexcept;

    /// Whether so many may wait already. One that outranks some of them has an allowance.
    bool is_full_for_room(priority rank, std::size_t most) const noexcept;
    bool is_full_for_permit(priority rank, std::size_t most) const noexcept;

    std::size_t for_room() const noexcept { return for_room_; }
    std::size_t for_permit() const noexcept { return for_permit_; }

    /// Whether anybody should be looked for now, by a worker that is about to start a task.
    bool is_worth_review(const limits& bounds, const load& now) const noexcept
    {
        return patient_ < for_room_ || 2 * without_waiters(now).backlog() <= bounds.capacity;
    }

    /// A waiter's task is in the queue, but is not admitted yet.
    load without_waiters(load now) const noexcept
    {
        if (now.held > 0 && for_room_ > 0)
            now = now.without_free_workers();
        now.tasks -= std::min<std::uint64_t>(now.tasks, for_room_);
        now.held -= std::min<std::uint64_t>(now.held, for_room_);
        return now;
    }

    /// The tasks before this ticket, if there are so many, are all admitted or are handlers.
    std::uint64_t first_ticket_in_line() const noexcept;

    /// Workers must look for room from the task with this ticket on.
    std::uint64_t alert_ticket() const noexcept;

    /// A `head_ticket` of `UINT64_MAX` lets everybody in.
    waiter* next_with_room(const limits& bounds, const load& now,
                           std::uint64_t head_ticket) noexcept;
    waiter* next_for_permit() noexcept; ///< It must then leave.
    waiter* next_refusable() noexcept;  ///< A handler cannot be refused.
    waiter* next_overdue(time_point time) noexcept;

    time_point next_deadline() const noexcept;

private:
    waiter_list& list_of(const waiter& producer) noexcept;
    std::array<waiter_list*, 6> lines_in_turn() noexcept;

    waiter_list line_; // of plain tasks
    per_priority<waiter_list> ordered_lines_;
    waiter_list until_start_;
    waiter_list past_allowance_;
    per_priority<waiter_list> permit_lines_;
    priority_ladder permit_ladder_;
    std::size_t for_room_ = 0;
    std::size_t for_permit_ = 0;
    std::size_t exempt_ = 0;
    std::size_t patient_ = 0;
    boost::intrusive::multiset<waiter> by_deadline_;
};

} // namespace spillway::detail
