// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"
#include "state/growth.hpp"

#include <spillway/detail/queue_node.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/error.hpp>

#include <boost/intrusive/set.hpp>

#include <cstdint>
#include <optional>

namespace spillway::detail {

/// A producer that waits for room or for a permit.
///
/// One that waits for room has its task in the queue already, over the bound, so it keeps its turn
/// whatever comes after it. It only waits to be told that the task is now within the bound.
struct waiter : boost::intrusive::set_base_hook<>
{
    list_hook hook;
    bool is_waiting = false;
    bool wants_permit = false;
    bool is_exempt = false;      ///< From `max_waiting`, as something else bounds its kind.
    bool is_thread = false;      ///< Otherwise it is a suspended call's, and is freed on release.
    queue_node* owner = nullptr; ///< Null for a handler; a counted reference if it wants a permit.
    std::uint64_t ticket = 0;
    std::uint64_t allowance = 0;    ///< How far over the bound it may be let in.
    std::uint64_t alert_ticket = 0; ///< Workers look for room for it from this task on.
    time_point deadline = never;    ///< Of a suspended call; a thread keeps its own.
    std::optional<errc> refusal;

    friend bool operator<(const waiter& a, const waiter& b) noexcept
    {
        return a.deadline < b.deadline;
    }
};

using waiter_list = intrusive_list<waiter, &waiter::hook>;

/// Who waits, and whose turn it is. Threads and suspended calls stand in one line. A thread that is
/// only past its allowance does not stand in it. Each query returns null if there is nobody.
class waiting_room
{
public:
    void enter(waiter& producer, const limits& bounds) noexcept;
    void leave(waiter& producer) noexcept;

    std::size_t counted_in_line() const noexcept { return line_.size() - exempt_; }
    std::size_t for_room() const noexcept { return line_.size() + past_allowance_.size(); }
    std::size_t for_permit() const noexcept { return for_permit_.size(); }

    /// A waiter's task is in the queue, but is not admitted yet.
    load without_waiters(load now) const noexcept
    {
        now.tasks -= std::min<std::uint64_t>(now.tasks, for_room());
        return now;
    }

    /// The tasks before this ticket, if there are so many, are all admitted or are handlers.
    std::uint64_t first_ticket_in_line() const noexcept;

    /// Workers must look for room from the task with this ticket on.
    std::uint64_t alert_ticket() const noexcept;

    waiter* next_with_room(const limits& bounds, const load& now,
                           std::uint64_t head_ticket) noexcept;
    waiter* next_for_permit() noexcept;
    waiter* next_refusable() noexcept; ///< A handler cannot be refused.
    waiter* next_overdue(time_point time) noexcept;

    time_point next_deadline() const noexcept;

private:
    waiter_list& list_of(const waiter& producer) noexcept;

    waiter_list line_;
    std::size_t exempt_ = 0; // of those in line
    waiter_list past_allowance_;
    waiter_list for_permit_;
    boost::intrusive::multiset<waiter> by_deadline_;
};

} // namespace spillway::detail
