// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/queue_node.hpp>
#include <spillway/policy.hpp>

// What becomes of new work that finds the pool full: the policy table, as a pure function.

namespace spillway::detail {

enum class overflow_action : unsigned char {
    queue_over_bound,
    run_here,
    wait,    // the thread does
    suspend, // only the operation does
    spill,
    hand_over,
    evict,
    reject,
    drop,
};

constexpr bool queues(overflow_action action) noexcept
{
    using enum overflow_action;
    return action == queue_over_bound || action == wait || action == suspend || action == evict;
}

struct caller
{
    route way{};
    bool is_own_worker = false;
    bool is_any_worker = false;
    bool nested_deep = false;   // it may run nothing more inline
    bool must_not_wait = false; // it is the timekeeper, or the pool is held
    bool has_spilled = false;   // the task has had its one hop
    std::uint64_t excess = 0;   // how far the queue is over its bound
    std::uint64_t max_waiting = 0;
    bool is_keyed = false;  // the task must keep its turn, so it can run nowhere else
    bool is_paused = false; // the pool is, so the task must not run here
};

/// How far over the bound a thread that is no pool's worker may find the queue, and not wait.
inline constexpr std::uint64_t outsider_allowance = 1024;

struct overflow_decision
{
    overflow_action action;
    bool could_not_refuse = false;
    std::uint64_t allowance = 0; // a wait ends when the excess is under this
};

/// Whether a call that finds the pool full is turned down, and does not wait or go elsewhere.
constexpr bool refuses(policy::kind rule) noexcept
{
    using kind = policy::kind;
    return rule == kind::reject || rule == kind::discard || rule == kind::discard_oldest;
}

constexpr overflow_action wait_if_allowed(const caller& from) noexcept
{
    if (from.way == route::try_post)
        return overflow_action::reject;
    if (from.way == route::async)
        return overflow_action::suspend;
    if (from.must_not_wait)
        return overflow_action::queue_over_bound;
    if (from.is_own_worker && from.is_paused) // I/O is to go on, so it waits only in a flood
        return from.excess < from.max_waiting ? overflow_action::queue_over_bound
                                              : overflow_action::wait;
    if (from.is_own_worker) // it would be waiting for itself
        return from.nested_deep || from.is_keyed ? overflow_action::queue_over_bound
                                                 : overflow_action::run_here;
    return overflow_action::wait;
}

constexpr overflow_decision decide_overflow(policy::kind rule, const caller& from) noexcept
{
    using enum overflow_action;
    using kind = policy::kind;

    const bool is_handler = from.way == route::executor;

    if ((from.is_keyed || from.is_paused) && rule == kind::caller_runs)
        rule = kind::wait_for_room;
    if (from.is_keyed && (rule == kind::spill_to || rule == kind::hand_to))
        rule = kind::reject;

    if (rule == kind::caller_runs) {
        // Each task run here may post a follow-up, so past an allowance the flood has to wait.
        const overflow_action waiting = wait_if_allowed(from);
        if (waiting != wait || from.excess >= outsider_allowance)
            return {waiting};
        return {from.nested_deep ? queue_over_bound : run_here};
    }
    if (rule == kind::wait_for_room || (rule == kind::wait_for_room_up_to && !is_handler))
        return {wait_if_allowed(from)};
    if (rule == kind::spill_to && !from.has_spilled)
        return {spill};
    if (is_handler) {
        // The poster may be an event loop, which the queued tasks need, so it waits only in a
        // flood.
        const std::uint64_t allowance = from.is_any_worker ? from.max_waiting : outsider_allowance;
        return {from.excess < allowance ? queue_over_bound : wait_if_allowed(from), true,
                allowance};
    }

    switch (rule) {
    case kind::discard: return {drop};
    case kind::discard_oldest: return {evict};
    case kind::hand_to: return {hand_over};
    default: return {reject};
    }
}

} // namespace spillway::detail
