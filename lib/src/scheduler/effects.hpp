// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"
#include "state/waiting_room.hpp"
#include "state/worker_state.hpp"

#include <spillway/detail/sync.hpp>

#include <boost/intrusive/slist.hpp>

#include <stop_token>

namespace spillway::detail {

/// What a thread can wait for.
enum class condition : unsigned char {
    released,
    idle,        ///< Or terminated.
    drained,     ///< Idle, with at most `observer::count` permits held; or stopped and empty.
    few_workers, ///< At most `observer::count`.
    not_stopping,
    terminated,
    held,    ///< Or terminated.
    at_rest, ///< Terminated, or held with nothing running.
};

/// A thread that waits for a condition.
struct observer
{
    condition wanted;
    std::size_t count = 0;
    bool is_waiting = false;
    list_hook hook = {};
    event met = {};
};

using observer_list = intrusive_list<observer, &observer::hook>;

/// Each holds a reference.
using node_list = boost::intrusive::slist<queue_node, boost::intrusive::cache_last<true>>;

/// What a transition leaves to be done once the lock is free.
struct effects
{
    /// What keeps the pool alive meanwhile, and must be given back afterwards.
    enum class hold : unsigned char {
        none,
        pin,  ///< The destructor waits.
        call, ///< The pool is not idle, as the user's code may run.
    };

    bool empty() const noexcept
    {
        return kept_by == hold::none && woken.empty() && released.empty() && met.empty();
    }

    bool uses_pool() const noexcept
    {
        return posts_pump || posts_probe || watch_time != never || review_time != never;
    }

    bool runs_user_code() const noexcept
    {
        return threads_to_start > 0 || !closed_out.empty() || !timed_out.empty() ||
               !expired.empty() || !aborted.empty() || closing.stop_possible() || terminates;
    }

    hold kept_by = hold::none;
    bool posts_pump = false;
    bool posts_probe = false;
    bool terminates = false;
    time_point watch_time = never;
    time_point review_time = never;
    std::size_t threads_to_start = 0; ///< They are reserved in the roster.
    intrusive_list<worker_state, &worker_state::woken_hook> woken;
    node_list closed_out;
    node_list timed_out;
    node_list expired;
    node_list aborted;
    waiter_list released;
    observer_list met;
    std::stop_source closing{std::nostopstate};
};

} // namespace spillway::detail
