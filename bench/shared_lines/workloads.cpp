// SPDX-License-Identifier: BSL-1.0

#include "workloads.hpp"

#include "tally.hpp"

#include <spillway/future.hpp>
#include <spillway/pool.hpp>
#include <spillway/strand.hpp>
#include <spillway/task_group.hpp>
#include <spillway/with.hpp>

#include <boost/asio/post.hpp>

#include <atomic>
#include <thread>
#include <vector>

namespace shared_lines {
namespace {

namespace asio = boost::asio;
using spillway::pool;

constexpr std::size_t tasks_in_a_round = 10'000;
constexpr auto leaf = [] { do_task(); };

template <class Action>
void on_plain_threads(Action action)
{
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < worker_count(); ++i)
        threads.emplace_back([=] {
            for (;; do_task())
                action(i);
        });
}

void private_counters()
{
    struct alignas(64) counter
    {
        std::atomic<int> value;
    };
    std::vector<counter> counters(worker_count());
    on_plain_threads([&](std::size_t thread) { ++counters[thread].value; });
}

void shared_counter()
{
    std::atomic<int> counter = 0;
    on_plain_threads([&](std::size_t) { ++counter; });
}

void false_sharing()
{
    alignas(64) volatile char bytes[64];
    on_plain_threads([&](std::size_t thread) { bytes[thread] = 1; });
}

// Each thread has a line that only it writes, and that its neighbour reads.
void watched_counters()
{
    struct alignas(64) counter
    {
        std::atomic<int> value;
    };
    std::vector<counter> counters(worker_count());
    on_plain_threads([&](std::size_t thread) {
        ++counters[thread].value;
        counters[(thread + 1) % counters.size()].value.load();
    });
}

template <void (*Body)(pool&)>
void on_pool()
{
    pool workers(spillway::options{.core_threads = worker_count(),
                                   .max_threads = worker_count(),
                                   .queue = spillway::unbounded(),
                                   .prestart = true});
    Body(workers);
    std::this_thread::sleep_for(std::chrono::hours(1));
}

template <class Post>
void produce(Post post)
{
    for (std::uint64_t posted = 0;; limit_backlog(++posted))
        post(posted);
}

void flood(pool& workers)
{
    produce([&](std::uint64_t) { asio::post(workers, leaf); });
}

void tenant_flood(pool& workers)
{
    spillway::with(spillway::tenant("one"), [&] {
        produce([&](std::uint64_t) {
            while (!workers.try_post(leaf))
                std::this_thread::yield();
        });
    });
}

std::vector<spillway::strand> strand_for_each_worker(pool& workers)
{
    std::vector<spillway::strand> strands;
    while (strands.size() < worker_count())
        strands.emplace_back(workers);
    return strands;
}

void strand_flood(pool& workers)
{
    const auto strands = strand_for_each_worker(workers);
    produce([&](std::uint64_t turn) { asio::post(strands[turn % strands.size()], leaf); });
}

template <class Target>
struct chain_link
{
    Target* target;

    void operator()() const
    {
        do_task();
        asio::post(*target, *this);
    }
};

void chains(pool& workers)
{
    for (std::size_t i = 0; i < worker_count(); ++i)
        asio::post(workers, chain_link<pool>{&workers});
}

void strand_chains(pool& workers)
{
    const auto strands = strand_for_each_worker(workers);
    for (const spillway::strand& each : strands)
        asio::post(each, chain_link<const spillway::strand>{&each});
    workers.wait_idle();
}

// Posts the rest of its `size` tasks as a binary tree.
struct branch
{
    pool* workers;
    std::size_t size;

    void operator()() const
    {
        do_task();
        for (const std::size_t share : {(size - 1) / 2, size / 2}) {
            if (share > 0)
                asio::post(*workers, branch{workers, share});
        }
    }
};

void fan_out(pool& workers)
{
    for (;; workers.wait_idle())
        asio::post(workers, branch{&workers, tasks_in_a_round});
}

// Runs `size` tasks, this one included, as a tree of Fibonacci's shape with a group for each fork.
void fork_join(pool& workers, std::size_t size)
{
    do_task();
    if (size == 1)
        return;
    const std::size_t smaller = (size - 1) * 382 / 1000;
    spillway::task_group group(workers);
    group.run([&workers, larger = size - 1 - smaller] { fork_join(workers, larger); });
    if (smaller > 0)
        group.run([&workers, smaller] { fork_join(workers, smaller); });
    group.wait();
}

template <std::size_t Size>
void trees(pool& workers)
{
    asio::post(workers, [&workers] {
        for (;;)
            fork_join(workers, Size);
    });
}

void flat_groups(pool& workers)
{
    asio::post(workers, [&workers] {
        for (;;) {
            spillway::task_group group(workers);
            for (std::size_t i = 0; i < tasks_in_a_round; ++i)
                group.run(leaf);
            group.wait();
        }
    });
}

constexpr workload all_workloads[] = {
    {"private_counters", private_counters, 0},
    {"shared_counter", shared_counter, 1},
    {"false_sharing", false_sharing, 1},
    {"watched_counters", watched_counters, 1},
    {"flood", on_pool<flood>},
    {"chains", on_pool<chains>},
    {"fan_out", on_pool<fan_out>},
    {"fork_join", on_pool<trees<1'000'000'000>>},
    {"fork_join_rounds", on_pool<trees<tasks_in_a_round>>},
    {"flat_group", on_pool<flat_groups>},
    {"strand_flood", on_pool<strand_flood>},
    {"strand_chains", on_pool<strand_chains>},
    {"tenant_flood", on_pool<tenant_flood>},
};

} // namespace

std::span<const workload> workloads() noexcept
{
    return all_workloads;
}

} // namespace shared_lines
