// SPDX-License-Identifier: BSL-1.0
//
// Task groups and parallel algorithms. The peer has:
//     group()                       a new group, with `run(task)` and `wait()`
//     inside(function)              calls it as one of the `workers` threads
//     transform(n, function, sink)  over the numbers below n, with the results in order
//     for_each(n, function)         over the numbers below n
#pragma once

#include "workloads.hpp"

namespace bench {

// Runs `size` tasks, this one included, as a tree of Fibonacci's shape with a group for each fork.
// Returns how many ran, which is wrong if a wait ends early.
template <class Peer>
std::size_t fork_join(Peer& peer, std::size_t size)
{
    if (size == 1)
        return 1;
    const std::size_t smaller = (size - 1) * 382 / 1000;
    std::size_t left = 0;
    std::size_t right = 0;
    auto group = peer.group();
    group.run([&] { left = fork_join(peer, size - 1 - smaller); });
    if (smaller > 0)
        group.run([&] { right = fork_join(peer, smaller); });
    group.wait();
    return 1 + left + right;
}

// For a `run(n)` that must not return before its n tasks have run. If `items` is set, that is n.
template <class Run>
void time_joined(const settings& s, Run run)
{
    const auto checked = [&](std::size_t n) {
        const std::size_t before = tally::total();
        run(n);
        require(tally::total() == before + n, "the call returned before each task had run once");
    };
    if (s.items == 0)
        return time_tasks(s, checked);

    checked(s.items); // To warm the pool up.
    nanoseconds elapsed{};
    std::size_t tasks = 0;
    for (; elapsed < s.time_box(); tasks += s.items)
        elapsed += timed([&] { checked(s.items); });
    tally::wait_for(s.items + tasks);
    report_per(tasks, "time", elapsed);
}

template <class Peer>
void flat_group(Peer& peer, std::size_t n)
{
    auto group = peer.group();
    while (n-- > 0)
        group.run(empty_task<>{});
    group.wait();
}

// Calls `body` with the function for one item. A tiny item has no test for whether to spin.
template <class Body>
void with_item_function(const settings& s, Body body)
{
    if (s.spin_ns == 0)
        body([](std::size_t item) { return item + 1; });
    else
        body([spin = std::chrono::nanoseconds(s.spin_ns)](std::size_t item) {
            spin_for(spin);
            return item + 1;
        });
}

template <class Peer>
void transform_items(const settings& s, Peer peer)
{
    with_item_function(s, [&](auto function) {
        time_joined(s, [&](std::size_t n) {
            alignas(128) std::size_t received = 0;
            peer.transform(n, function, [&received](std::size_t result) {
                require(result == ++received, "a result came out of order");
            });
            tally::add(received);
        });
    });
}

template <class Peer>
void visit_items(const settings& s, Peer peer)
{
    with_item_function(s, [&](auto function) {
        time_joined(s, [&](std::size_t n) {
            peer.for_each(n, [function](std::size_t item) { tally::add(function(item) - item); });
        });
    });
}

// The items on one thread, with no pool: what one of them really costs.
inline void loop_over_items(const settings& s)
{
    with_item_function(s, [&](auto function) {
        time_joined(s, [&](std::size_t n) {
            while (n-- > 0)
                tally::add(function(n) - n);
        });
    });
}

// `make_peer()` is called only for these workloads, as oneTBB's limit on threads is the process's.
template <class MakePeer>
bool run_parallel_workload(const settings& s, MakePeer make_peer)
{
    const auto time_group = [&](auto run) {
        auto peer = make_peer();
        time_joined(s, [&](std::size_t n) { peer.inside([&] { run(peer, n); }); });
    };
    if (s.workload == "fork_join")
        time_group([](auto& peer, std::size_t n) { tally::add(fork_join(peer, n)); });
    else if (s.workload == "flat_group")
        time_group([](auto& peer, std::size_t n) { flat_group(peer, n); });
    else if (s.workload == "outside_group")
        time_joined(s, [peer = make_peer()](std::size_t n) { flat_group(peer, n); });
    else if (s.workload == "transform")
        transform_items(s, make_peer());
    else if (s.workload == "for_each")
        visit_items(s, make_peer());
    else if (s.workload == "item_loop")
        loop_over_items(s);
    else
        return false;
    return true;
}

} // namespace bench
