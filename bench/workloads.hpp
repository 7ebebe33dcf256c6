// SPDX-License-Identifier: BSL-1.0
//
// The workloads that any pool can run. A peer is made from the settings and has `post(task)`. It
// may have `post_from_task(task)`, if its manual advises another call there, and `strand()`, which
// returns a function that posts to a new serial executor.
#pragma once

#include "harness.hpp"

#include <latch>

namespace bench {

template <std::size_t Bytes = 8>
struct empty_task
{
    std::array<unsigned char, Bytes> payload{1};

    void operator()() const { tally::add(payload.front()); }
};

inline void spin_for(nanoseconds time)
{
    for (const auto start = clock::now(); clock::now() - start < time;) {
    }
}

// Each producer is a thread outside the pool, which calls `produce(n)` to post n tasks.
template <class Produce>
void flood_by(const settings& s, Produce produce)
{
    std::atomic<std::size_t> ran_by_callers = 0;
    time_tasks(s, [&](std::size_t n) {
        std::latch ready(static_cast<std::ptrdiff_t>(s.producers));
        std::vector<std::jthread> producers(s.producers);
        for (std::jthread& producer : producers)
            producer = std::jthread([&] {
                ready.arrive_and_wait();
                produce(n);
                ran_by_callers += tally::on_this_thread();
            });
    });
    report("caller_share",
           static_cast<double>(ran_by_callers) / static_cast<double>(tally::total()));
}

template <class Post, class Task = empty_task<>>
void flood(const settings& s, Post post, Task task = {})
{
    flood_by(s, [&](std::size_t n) {
        while (n-- > 0)
            post(Task(task));
    });
}

template <class Post>
void flood_of_any_task(const settings& s, Post post)
{
    const std::chrono::nanoseconds spin(s.spin_ns);
    const std::chrono::microseconds sleep(s.sleep_us);
    if (spin > 0ns || sleep > 0us)
        flood(s, post, [spin, sleep] {
            spin_for(spin);
            std::this_thread::sleep_for(sleep);
            tally::add();
        });
    else if (s.bytes == 8)
        flood(s, post);
    else if (s.bytes == 256)
        flood(s, post, empty_task<256>{});
    else if (s.bytes == 4096)
        flood(s, post, empty_task<4096>{});
    else
        throw std::runtime_error("bytes must be 8, 256 or 4096");
}

// Each producer posts to the strands in turn.
template <class Peer>
void flood_strands(const settings& s, Peer& peer)
{
    std::vector<decltype(peer.strand())> strands;
    while (strands.size() < s.distinct)
        strands.push_back(peer.strand());
    flood_by(s, [&](std::size_t n) {
        for (std::size_t turn = 0; n > 0; --n) {
            strands[turn](empty_task<>{});
            if (++turn == strands.size())
                turn = 0;
        }
    });
}

// A task that posts the rest of its `size` tasks as a chain (one branch) or a binary tree (two).
template <class Post, std::size_t Branches>
struct branching_task
{
    const Post* post;
    std::size_t size;

    void operator()() const
    {
        for (std::size_t branch = 0; branch < Branches; ++branch)
            if (const std::size_t share = (size - 1 + branch) / Branches; share > 0)
                (*post)(branching_task{post, share});
        tally::add(); // Last, because `post` may go once every task is counted.
    }
};

template <std::size_t Branches, class Peer, class Post>
void branch_out(const settings& s, Peer& peer, Post post)
{
    time_tasks(s, [&](std::size_t n) {
        for (std::size_t root = 0; root < s.producers; ++root)
            peer.post(branching_task<Post, Branches>{&post, n});
    });
}

// Keeps one worker's worth of short tasks going through the queue.
template <class Peer>
struct background_task
{
    Peer* peer;
    clock::time_point until;
    std::chrono::nanoseconds spin;

    void operator()() const
    {
        spin_for(spin);
        if (clock::now() < until)
            peer->post(*this);
        else
            tally::add();
    }
};

// Posts a task as soon as it sees that the last one ran, beside background tasks if spin_ns is set.
template <class Peer>
void round_trip(const settings& s, Peer& peer)
{
    const auto warm = clock::now() + std::chrono::milliseconds(s.ms) / 5;
    const auto end = warm + std::chrono::milliseconds(s.ms);
    if (s.spin_ns > 0)
        peer.post(background_task<Peer>{&peer, end, std::chrono::nanoseconds(s.spin_ns)});

    std::vector<nanoseconds> samples;
    std::size_t trips = 0;
    alignas(128) std::atomic<std::size_t> answered = 0;
    for (auto start = clock::now(); start < end; start = clock::now()) {
        peer.post([&answered, trip = ++trips] {
            answered.store(trip, std::memory_order_release);
            tally::add();
        });
        // The worker may need this very core, so the wait gives way after a while.
        for (int polls = 0; answered.load(std::memory_order_acquire) != trips; ++polls)
            if (polls > 4000)
                std::this_thread::yield();
        if (start >= warm)
            samples.emplace_back(clock::now() - start);
    }
    tally::wait_for(trips + (s.spin_ns > 0 ? 1 : 0));
    report_percentiles(std::move(samples));
}

template <class Peer>
void start_threads(const settings& s, Peer& peer)
{
    for (std::size_t i = 0; i < s.workers; ++i)
        peer.post(empty_task<>{});
    tally::wait_for(s.workers);
    std::this_thread::sleep_for(10ms);
}

// One task a millisecond. The CPU figure is the pool's threads plus the post, without the sleep.
template <class Peer>
void trickle(const settings& s, Peer& peer)
{
    start_threads(s, peer);
    std::vector<nanoseconds> delays(s.ms);
    nanoseconds cpu = -cpu_time_of_other_threads();
    for (nanoseconds& delay : delays) {
        cpu -= cpu_time(CLOCK_THREAD_CPUTIME_ID);
        peer.post([&delay, posted = clock::now()] {
            delay = clock::now() - posted;
            tally::add();
        });
        cpu += cpu_time(CLOCK_THREAD_CPUTIME_ID);
        std::this_thread::sleep_for(1ms);
    }
    tally::wait_for(delays.size());
    report_per(delays.size(), "cpu", cpu + cpu_time_of_other_threads());
    report_percentiles(std::move(delays));
}

// Reports the CPU time that the pool uses in a second without work.
template <class Peer>
void idle(const settings& s, Peer& peer)
{
    start_threads(s, peer);
    const nanoseconds before = cpu_time_of_other_threads();
    const nanoseconds slept = timed([&] { std::this_thread::sleep_for(s.time_box()); });
    report("cpu", std::max(0.0, (cpu_time_of_other_threads() - before).count()) * (1s / slept));
}

template <class Peer>
bool run_workload(const settings& s, Peer& peer)
{
    const auto post_from_task = [&peer](auto task) {
        if constexpr (requires { peer.post_from_task(task); })
            peer.post_from_task(std::move(task));
        else
            peer.post(std::move(task));
    };
    if constexpr (requires { peer.strand(); }) {
        if (s.workload == "strand") {
            flood_strands(s, peer);
            return true;
        }
        if (s.workload == "strand_chain") {
            branch_out<1>(s, peer, peer.strand());
            return true;
        }
    }
    if (s.workload == "flood")
        flood_of_any_task(s, [&peer](auto task) { peer.post(std::move(task)); });
    else if (s.workload == "chain")
        branch_out<1>(s, peer, post_from_task);
    else if (s.workload == "fan_out")
        branch_out<2>(s, peer, post_from_task);
    else if (s.workload == "round_trip")
        round_trip(s, peer);
    else if (s.workload == "trickle")
        trickle(s, peer);
    else if (s.workload == "idle")
        idle(s, peer);
    else
        return false;
    return true;
}

template <class Peer>
bool run_on(const settings& s)
{
    Peer peer(s);
    return run_workload(s, peer);
}

} // namespace bench
