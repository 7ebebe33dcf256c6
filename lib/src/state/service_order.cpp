// SPDX-License-Identifier: BSL-1.0

#include "state/service_order.hpp"

#include <algorithm>

namespace spillway::detail {

bool service_order::add(order_entry& entry, bool is_evictable) noexcept
{
    flow& owner = *entry.owner;
    ++owner.queued;
    ++queued_[owner.rank];
    flows_.update(owner);
    if (is_evictable)
        owner.evictable.push_back(entry);

    if (!entry.line || !entry.line->holder) {
        make_ready(entry);
        return true;
    }
    entry.line->behind.push_back(entry);
    ++entry.line->length;
    ++held_;
    return false;
}

void service_order::make_ready(order_entry& entry) noexcept
{
    flow& owner = *entry.owner;
    if (entry.line) {
        entry.line->holder = entry.identity;
        entry.line->ready = &entry;
    }
    owner.ready.push_back(entry);
    ++tally_of(owner.rank).ready;
    shares_[owner.rank].set_ready(owner, true);
}

void service_order::leave_ready(order_entry& entry) noexcept
{
    entry.turn_hook.unlink();
    if (entry.line)
        entry.line->ready = nullptr;
    --tally_of(entry.owner->rank).ready;
}

void service_order::leave_flow(order_entry& entry) noexcept
{
    flow& owner = *entry.owner;
    entry.flow_hook.unlink();
    --owner.queued;
    --queued_[owner.rank];
    flows_.update(owner);
    if (&owner != &plain_flow()) // `take` knows whether that one has a task ready
        shares_[owner.rank].set_ready(owner, !owner.ready.empty());
}

void service_order::take_out_of_turn(order_entry& entry) noexcept
{
    leave_ready(entry);
    leave_flow(entry);
}

void service_order::remove(order_entry& entry) noexcept
{
    if (entry.line && entry.line->ready != &entry) {
        entry.turn_hook.unlink();
        --entry.line->length;
        --held_;
        return leave_flow(entry);
    }
    take_out_of_turn(entry);
    if (entry.line)
        pass_on(*entry.line);
}

void service_order::pass_on(key_line& line) noexcept
{
    line.holder = nullptr;
    if (line.behind.empty())
        return;
    order_entry& next = line.behind.front();
    line.behind.pop_front();
    --line.length;
    --held_;
    make_ready(next);
}

service_turn service_order::take(std::optional<std::uint64_t> plain_head, bool only_urgent) noexcept
{
    shares_[priority::normal].set_ready(plain_flow(), plain_head || !plain_flow().ready.empty());
    const auto choice = ladder_.choose(
        [&](priority rank) { return !shares_[rank].empty() && (is_urgent(rank) || !only_urgent); });
    if (!choice)
        return {};

    fair_share& share = shares_[choice->rank];
    flow& owner = share.next();
    service_turn turn{&owner, nullptr, *choice, share.charge(owner)};
    ++owner.running;
    ++tally_of(owner.rank).running;
    if (&owner == &plain_flow() && plain_head &&
        (owner.ready.empty() || *plain_head < owner.ready.front().ticket))
        return turn;
    turn.entry = &owner.ready.front();
    take_out_of_turn(*turn.entry);
    return turn;
}

bool service_order::prolong(service_turn& turn) noexcept
{
    constexpr unsigned most_tasks = 32;
    constexpr double tiny = 2e-6; // seconds
    flow& owner = *turn.owner;
    const auto is_alone = [&](priority rank) {
        return shares_[rank].size() == (rank == owner.rank ? 1 : 0);
    };
    if (turn.tasks == most_tasks || owner.estimate == 0 || owner.estimate > tiny ||
        owner.ready.empty() || turn.choice.is_out_of_turn ||
        !std::ranges::all_of(priorities, is_alone))
        return false;
    ++turn.tasks;
    turn.entry = &owner.ready.front();
    take_out_of_turn(*turn.entry);
    return true;
}

void service_order::end(service_turn& turn, duration took) noexcept
{
    const double seconds = std::chrono::duration<double>(took).count();
    turn.owner->worker_time += took;
    shares_[turn.owner->rank].correct(*turn.owner, turn.charged, seconds, turn.tasks);
    close(turn, seconds);
}

void service_order::undo(service_turn& turn) noexcept
{
    shares_[turn.owner->rank].refund(*turn.owner, turn.charged);
    close(turn, 0);
}

void service_order::close(service_turn& turn, double seconds) noexcept
{
    ladder_.note_end(turn.choice, seconds);
    --turn.owner->running;
    --tally_of(turn.owner->rank).running;
    if (turn.owner->running == 0)
        flows_.update(*turn.owner);
    turn = {};
}

std::uint64_t service_order::size_of(const flow& member, std::uint64_t plain) const noexcept
{
    return member.queued + (!member.name && member.rank == priority::normal ? plain : 0);
}

flow& service_order::heaviest(priority rank, std::uint64_t plain) noexcept
{
    flow* const named = flows_.most_queued(rank);
    flow& anonymous = flows_.anonymous(rank);
    return named && named->queued > size_of(anonymous, plain) ? *named : anonymous;
}

standing service_order::standing_of(const flow& arriving, std::uint64_t plain) noexcept
{
    standing found{.own = size_of(arriving, plain),
                   .heaviest = size_of(heaviest(arriving.rank, plain), plain)};
    for (const priority rank : priorities) {
        const std::uint64_t tasks = queued_[rank] + (rank == priority::normal ? plain : 0);
        if (rank < arriving.rank) {
            found.lower += tasks;
        } else if (rank == arriving.rank) {
            found.same_rank = tasks;
        } else {
            found.higher += tasks;
            ++found.ranks_above;
        }
    }
    // Each other flow has a turn for each of its own.
    const std::uint64_t others = shares_[arriving.rank].size() + 1 - (found.own > 0 ? 1 : 0);
    found.ahead =
        found.higher + found.own + std::min(found.same_rank - found.own, (found.own + 1) * others);
    return found;
}

flow& service_order::victim_for(flow& arriving, std::uint64_t plain) noexcept
{
    for (const priority rank : priorities) {
        flow& largest = heaviest(rank, plain);
        if (size_of(largest, plain) > (rank < arriving.rank ? 0 : size_of(arriving, plain)))
            return largest;
        if (rank == arriving.rank)
            break;
    }
    return arriving;
}

} // namespace spillway::detail
