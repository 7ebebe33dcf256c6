// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"

#include <spillway/detail/time.hpp>
#include <spillway/priority.hpp>
#include <spillway/tenant.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>

// What the order of service is made of.

namespace spillway::detail {

struct flow;
struct key_line;

/// A task that has a priority, a tenant or a key, and has not started.
struct order_entry
{
    loose_hook turn_hook; // among its flow's that are ready, or behind its key
    loose_hook flow_hook;
    flow* owner = nullptr;
    key_line* line = nullptr;
    const void* identity = nullptr; ///< What holds `line` for it: its job, if it has one.
    std::uint64_t ticket = 0;       ///< The plain tasks below this came before it.
};

using entry_list = loose_list<order_entry, &order_entry::turn_hook>;

/// The tasks of one key, or of one strand.
struct key_line
{
    const void* holder =
        nullptr; ///< The one whose turn it is, from being ready until it has ended.
    order_entry* ready = nullptr; ///< That one, until it starts.
    entry_list behind;
    std::size_t length = 0; ///< Of `behind`.

    std::size_t spawns = 0; ///< They share one permit, since one runs at a time.
    std::size_t permit_waiters = 0;
    priority permit_rank = priority::normal; ///< They all wait as this, so that none overtakes.
    bool is_orphan = false; ///< Its strand has gone, so it goes with its last task.
};

/// What is reported of a flow.
struct flow_figures
{
    tenant_ptr name;
    std::size_t queued = 0; ///< Ready, or behind a key.
    std::size_t running = 0;
    std::uint64_t submitted = 0;
    std::uint64_t refused = 0;
    std::uint64_t waits = 0;
    std::chrono::duration<double> wait_sum{};
    std::chrono::duration<double> worker_time{};
};

/// The tasks of one tenant at one priority.
struct flow : flow_figures
{
    priority rank = priority::normal;
    double weight = 1;
    double used = 0;     ///< Seconds of a worker for each unit of weight, on its priority's clock.
    double estimate = 0; ///< Seconds for one task; 0 until one has ended.
    std::uint64_t contest = 0; ///< In which `used` counts.
    bool is_newcomer = false;  ///< It has had no turn since it last had nothing ready.

    entry_list ready;
    loose_list<order_entry, &order_entry::flow_hook> evictable; ///< Oldest first.

    tree_hook share_hook;
    tree_hook name_hook;
    tree_hook size_hook;
    loose_hook idle_hook;
};

} // namespace spillway::detail
