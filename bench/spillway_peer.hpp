// SPDX-License-Identifier: BSL-1.0
//
// Spillway as a peer.
#pragma once

#include "asio_workloads.hpp"
#include "sharing.hpp"

#include <spillway/spillway.hpp>

namespace bench {

inline spillway::queue_options queue_for(const settings& s)
{
    if (s.policy == "unbounded")
        return spillway::unbounded();
    const std::map<std::string, spillway::policy> policies{
        {"caller_runs", spillway::caller_runs},
        {"wait_for_room", spillway::wait_for_room},
        {"reject", spillway::reject}};
    require(policies.contains(s.policy), "no such policy: " + s.policy);
    const spillway::policy& policy = policies.at(s.policy);
    if (s.max_wait_ms > 0)
        return spillway::bounded(std::chrono::milliseconds(s.max_wait_ms), policy, s.capacity);
    return s.capacity > 0 ? spillway::bounded(s.capacity, policy) : spillway::synchronous(policy);
}

inline spillway::options options_for(const settings& s)
{
    spillway::options options{.name = "bench",
                              .core_threads = s.workers,
                              .max_threads = s.workers,
                              .queue = queue_for(s),
                              .prestart = true};
    options.max_waiting = std::max<std::size_t>(options.max_waiting, s.items);
    if (s.adapts_up_to > 0) {
        options.growth = spillway::growth_order::adaptive;
        options.max_threads = s.adapts_up_to;
    }
    return options;
}

struct spillway_peer : asio_peer<spillway::pool::executor_type>
{
    spillway::pool* pool;

    auto strand() const
    {
        return
            [strand = spillway::strand(*pool)](auto task) { asio::post(strand, std::move(task)); };
    }

    auto submit() const { return pool->submit(one); }
    auto async_submit() const { return pool->async_submit(one, asio::use_awaitable); }
    auto async_spawn() const { return pool->async_spawn(coroutine_of_one(), asio::use_awaitable); }

    template <class... Arguments>
    void try_until_taken(const Arguments&... arguments) const
    {
        while (!pool->try_post(arguments...))
            std::this_thread::yield();
    }
};

// For the workloads of sharing.hpp.
struct spillway_sharing_peer
{
    spillway::pool pool;

    explicit spillway_sharing_peer(const settings& s) : pool(options_for(s)) {}

    template <class Task>
    bool offer(const caller& who, Task task)
    {
        const auto rank = who.is_urgent ? spillway::priority::high : spillway::priority::normal;
        return pool.try_post({spillway::tenant(who.tenant), rank}, std::move(task));
    }
};

// Each runs the workloads of the file that it is named after, and returns false for any other.
bool run_call_options(const settings& s, spillway_peer& peer);
bool run_parallel(const settings& s, spillway_peer& peer);
bool run_scopes(const settings& s, spillway_peer& peer);

} // namespace bench
