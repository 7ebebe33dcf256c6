// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/allowance.hpp"
#include "state/fair_share.hpp"
#include "state/flow_table.hpp"
#include "state/priority_ladder.hpp"

#include <optional>

namespace spillway::detail {

/// One worker's time on one task, or on a few tiny ones of one flow.
struct service_turn
{
    flow* owner = nullptr;        ///< Null while there is none.
    order_entry* entry = nullptr; ///< Null for a plain task.
    priority_ladder::choice choice = {};
    double charged = 0;
    unsigned tasks = 1;
};

/// Who goes first: by priority, then by tenants' shares, and among equal keys by arrival.
///
/// *Plain* tasks, which have none of the three, are kept elsewhere in a FIFO. They belong to the
/// flow that has normal priority and no tenant, and the caller says how they stand.
class service_order
{
public:
    flow_table& flows() noexcept { return flows_; }
    flow& plain_flow() noexcept { return flows_.anonymous(priority::normal); }

    /// The entry has its `owner`, `line`, `identity` and `ticket`. Returns whether it is ready.
    bool add(order_entry& entry, bool is_evictable) noexcept;

    /// Takes out one that will not run.
    void remove(order_entry& entry) noexcept;

    /// Takes out one that is ready, to run in another's turn. It goes on holding its line.
    void take_out_of_turn(order_entry& entry) noexcept;

    /// `plain_head` is the ticket of the first plain task, if there is one. The result has no owner
    /// if nothing may start. Otherwise `end` or `undo` must follow.
    service_turn take(std::optional<std::uint64_t> plain_head, bool only_urgent) noexcept;

    /// Gives the turn its flow's next entry, if that is tiny and nothing else is ready. That spares
    /// a reading of the clock.
    bool prolong(service_turn& turn) noexcept;

    void end(service_turn& turn, duration took) noexcept;
    void undo(service_turn& turn) noexcept;

    /// The holder of `line` is done.
    void pass_on(key_line& line) noexcept;

    /// *Urgent* is `high` and above.
    static constexpr bool is_urgent(priority rank) noexcept { return rank >= priority::high; }

    /// Of the entries, and of the turns that have not ended.
    struct tally
    {
        std::size_t ready = 0;
        std::size_t running = 0;
    };
    const tally& urgent() const noexcept { return urgent_; }
    const tally& ordinary() const noexcept { return ordinary_; }
    std::size_t held() const noexcept { return held_; } ///< Behind their keys.
    std::size_t size() const noexcept { return urgent_.ready + ordinary_.ready + held_; }
    std::size_t queued(priority rank) const noexcept { return queued_[rank]; }

    /// These two are told how many plain tasks are queued.
    standing standing_of(const flow& arriving, std::uint64_t plain) noexcept;

    /// The flow that gives up a task for one of `arriving`: the largest of the lowest priority.
    flow& victim_for(flow& arriving, std::uint64_t plain) noexcept;

private:
    tally& tally_of(priority rank) noexcept { return is_urgent(rank) ? urgent_ : ordinary_; }
    std::uint64_t size_of(const flow& member, std::uint64_t plain) const noexcept;
    flow& heaviest(priority rank, std::uint64_t plain) noexcept;
    void make_ready(order_entry& entry) noexcept;
    void leave_ready(order_entry& entry) noexcept;
    void leave_flow(order_entry& entry) noexcept;
    void close(service_turn& turn, double seconds) noexcept;

    flow_table flows_; // it outlives the shares, which link its flows
    per_priority<fair_share> shares_;
    priority_ladder ladder_;
    per_priority<std::size_t> queued_;
    tally urgent_;
    tally ordinary_;
    std::size_t held_ = 0;
};

} // namespace spillway::detail
