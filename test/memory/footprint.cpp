// SPDX-License-Identifier: BSL-1.0

// How much a pool allocates. SPILLWAY_FLOOD sets the number of posts in the flood.

#include "support/counted_heap.hpp"
#include "support/scenarios.hpp"

#include <boost/asio/dispatch.hpp>

BOOST_AUTO_TEST_SUITE(footprint)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;

constexpr std::size_t kibibyte = 1024;

// How far the heap rose above where it began, while `body` ran.
std::size_t growth_during(const std::function<void()>& body)
{
    heap::take_peak();
    const std::size_t before = heap::bytes_in_use();
    body();
    return heap::take_peak() - before;
}

BOOST_AUTO_TEST_CASE(small_handlers_allocate_nothing_in_the_steady_state)
{
    pool worker(one_thread(bounded(16, wait_for_room)));
    std::atomic<int> ran = 0;
    const auto small = [&ran, payload = std::array<int, 10>{1}] { ran += payload[0]; };
    const auto allocations_in_a_round = [&] {
        const std::uint64_t before = heap::allocations();
        for (int i = 0; i < 3000; ++i) {
            asio::post(worker, small);
            asio::dispatch(worker, small);
            if (!worker.try_post(small))
                small();
        }
        worker.wait_idle();
        return heap::allocations() - before;
    };
    BOOST_TEST(allocations_in_a_round() > 0U); // the thread, and the queue's storage

    // The service threads start when they get a processor, and the queue may need one more segment.
    int rounds = 2;
    while (rounds < 10 && allocations_in_a_round() > 0)
        ++rounds;
    BOOST_TEST(rounds < 10);
    BOOST_TEST(ran == rounds * 9000);
}

BOOST_AUTO_TEST_CASE(a_large_capacity_costs_memory_only_as_it_is_used)
{
    std::optional<pool> worker;
    BOOST_TEST(growth_during([&] { worker.emplace(one_thread(bounded(1'000'000'000, reject))); }) <
               64 * kibibyte);
    const std::size_t empty = heap::bytes_in_use();
    {
        const gate blocked;
        asio::post(*worker, blocked.task());
        for (int i = 0; i < 20'000; ++i)
            asio::post(*worker, [payload = std::array<char, 900>{}] { return payload[0]; });
        BOOST_TEST(heap::bytes_in_use() > empty + 16'000 * kibibyte);
    }
    BOOST_TEST(eventually([&] { return heap::bytes_in_use() < empty + 64 * kibibyte; }));
}

BOOST_AUTO_TEST_CASE(a_flood_at_a_slow_bounded_pool_holds_memory_flat)
{
    const std::uint64_t posts = setting("SPILLWAY_FLOOD", 50'000);
    for (const policy& rule : {caller_runs, wait_for_room, reject}) {
        BOOST_TEST_INFO_SCOPE(rule.name());
        pool worker(one_thread(bounded(200, rule)));
        std::atomic<std::uint64_t> follow_ups = 0;
        const auto slow = [&] {
            for (int i = 0; i < 10; ++i) // many times what a post costs
                static_cast<void>(std::chrono::steady_clock::now());
            asio::post(worker, [&] { ++follow_ups; });
        };
        const std::size_t growth = growth_during([&] {
            for (std::uint64_t i = 0; i < posts; ++i)
                asio::post(worker, slow);
            worker.join();
        });
        const pool_stats s = worker.stats();
        BOOST_TEST_MESSAGE(rule.name() << ": " << posts << " posts, " << growth / kibibyte
                                       << " KiB, at most " << s.peak_queued << " queued");
        BOOST_TEST(growth < 256 * kibibyte);
        BOOST_TEST(follow_ups == posts);
        BOOST_TEST(s.caller_ran + s.waited > 0U);
    }
}

BOOST_AUTO_TEST_CASE(tasks_cancelled_or_evicted_behind_a_blocked_worker_free_their_storage)
{
    pool worker(one_thread(bounded(10, discard_oldest)));
    const gate blocked;
    asio::post(worker, blocked.task());
    asio::post(worker, nothing);
    const std::size_t growth = growth_during([&] {
        for (int i = 0; i < 20'000; ++i)
            worker.submit(nothing).cancel();
        for (int i = 0; i < 20'000; ++i)
            static_cast<void>(worker.try_post(nothing));
    });
    BOOST_TEST(growth < 128 * kibibyte);
    BOOST_TEST(worker.stats().cancelled == 20'000U);
    BOOST_TEST(worker.stats().dropped == 20'000U - 9);
}

BOOST_AUTO_TEST_SUITE_END()
