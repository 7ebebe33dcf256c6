// SPDX-License-Identifier: BSL-1.0

// When a pool starts threads, queues, is full, and lets threads go.

#include "support/scenarios.hpp"

#include <numeric>

BOOST_AUTO_TEST_SUITE(pool_growth)

using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

// One letter for each blocked task: it got a new Thread, an Idle one, was Queued, or was Refused.
std::string fates(pool& target, const gate& blocked, int tasks)
{
    std::string letters;
    for (int i = 0; i < tasks; ++i) {
        const pool_stats before = target.stats();
        if (!target.try_post(blocked.task()))
            letters += 'R';
        else if (target.stats().threads > before.threads)
            letters += 'T';
        else
            letters += target.stats().queued > before.queued ? 'Q' : 'I';
    }
    return letters;
}

std::string fates(options settings, int tasks)
{
    pool target(std::move(settings));
    const gate blocked;
    return fates(target, blocked, tasks);
}

BOOST_AUTO_TEST_CASE(queue_first_goes_core_then_queue_then_max)
{
    BOOST_TEST(fates({.core_threads = 2, .max_threads = 4, .queue = bounded(3, reject)}, 9) ==
               "TTQQQTTRR");
    BOOST_TEST(fates({.core_threads = 2, .queue = unbounded()}, 6) == "TTQQQQ");
}

BOOST_AUTO_TEST_CASE(threads_first_goes_to_max_before_it_queues)
{
    options settings{.core_threads = 2,
                     .max_threads = 4,
                     .queue = bounded(3, reject),
                     .growth = growth_order::threads_first};
    BOOST_TEST(fates(settings, 9) == "TTTTQQQRR");
    settings.queue = unbounded();
    BOOST_TEST(fates(settings, 9) == "TTTTQQQQQ");
    settings.prestart = true;
    BOOST_TEST(fates(settings, 5) == "IITTQ");
}

BOOST_AUTO_TEST_CASE(a_synchronous_queue_holds_nothing_and_reuses_idle_workers)
{
    pool workers({.core_threads = 1, .max_threads = 3, .queue = synchronous(reject)});
    for (const char* expected : {"TTTRR", "IIIRR"}) {
        const gate blocked;
        BOOST_TEST(fates(workers, blocked, 5) == expected);
        BOOST_REQUIRE(blocked.await(3));
        blocked.open();
        workers.wait_idle();
    }
    BOOST_TEST(workers.stats().peak_queued == 0U);
}

BOOST_AUTO_TEST_CASE(whoever_has_a_result_finds_the_worker_free)
{
    pool worker(one_thread(synchronous(reject)));
    for (int i = 0; i < 2000; ++i)
        worker.submit(nothing).get();
    BOOST_TEST(worker.stats().rejected == 0U);
}

BOOST_AUTO_TEST_CASE(a_queue_that_is_not_empty_has_a_worker)
{
    BOOST_TEST(fates({.core_threads = 0, .max_threads = 2, .queue = bounded(2, reject)}, 5) ==
               "TQQTR");
}

BOOST_AUTO_TEST_CASE(the_capacity_is_exact_each_time_that_the_queue_fills)
{
    for (const std::size_t capacity : {1U, 3U, 127U, 1000U}) {
        pool worker(one_thread(bounded(capacity, reject)));
        for (int round = 0; round < 3; ++round) {
            const gate blocked;
            fill(worker, blocked);
            BOOST_TEST(!worker.try_post(nothing));
            BOOST_TEST(worker.stats().queued == capacity);
            blocked.open();
            worker.wait_idle();
        }
    }
}

BOOST_AUTO_TEST_CASE(producers_that_race_get_exactly_the_places_that_there_are)
{
    for (int round = 0; round < 20; ++round) {
        pool workers({.core_threads = 2, .max_threads = 8, .queue = bounded(100, reject)});
        const gate blocked;
        std::vector<std::jthread> producers(4);
        for (std::jthread& producer : producers) {
            producer = std::jthread([&] {
                for (int i = 0; i < 50; ++i)
                    static_cast<void>(workers.try_post(blocked.task()));
            });
        }
        producers.clear();
        BOOST_REQUIRE(blocked.await(8));
        BOOST_TEST(workers.stats().queued == 100U);
        BOOST_TEST(workers.stats().rejected == 92U);
    }
}

BOOST_AUTO_TEST_CASE(a_thread_above_core_gets_the_new_task_and_not_the_oldest)
{
    pool workers({.core_threads = 1, .max_threads = 2, .queue = bounded(1, reject)});
    const gate older, newest;
    BOOST_REQUIRE(workers.try_post(older.task()) && workers.try_post(older.task()));
    BOOST_REQUIRE(workers.try_post(newest.task()));
    BOOST_TEST(newest.await(1));
}

BOOST_AUTO_TEST_CASE(threads_start_with_the_tasks_unless_prestarted)
{
    pool lazy({.core_threads = 3, .max_threads = 5, .queue = bounded(1, reject)});
    BOOST_TEST(lazy.stats().threads == 0U);
    lazy.submit(nothing).get();
    lazy.submit(nothing).get();
    BOOST_TEST(lazy.stats().threads == 2U);
    lazy.prestart();
    BOOST_TEST(lazy.stats().threads == 3U);

    const pool eager({.core_threads = 3, .queue = unbounded(), .prestart = true});
    BOOST_TEST(eager.stats().threads == 3U);
}

BOOST_AUTO_TEST_CASE(idle_threads_retire_down_to_core_or_by_option_to_none)
{
    for (const bool core_too : {false, true}) {
        pool workers({.core_threads = 2,
                      .max_threads = 5,
                      .keep_alive = 2ms,
                      .queue = synchronous(reject),
                      .core_threads_retire = core_too});
        {
            const gate blocked;
            fill(workers, blocked);
        }
        BOOST_TEST(reaches(workers, &pool_stats::threads, core_too ? 0 : 2));
        BOOST_TEST(workers.stats().threads_retired == (core_too ? 5U : 3U));
        BOOST_TEST(workers.stats().peak_threads == 5U);
        BOOST_TEST(ending_of(workers.submit(nothing)) == "ok");
    }
}

BOOST_AUTO_TEST_CASE(no_thread_retires_before_its_keep_alive)
{
    pool workers({.core_threads = 0, .keep_alive = 30ms, .queue = unbounded()});
    const auto last_work = workers.submit([] { return std::chrono::steady_clock::now(); }).get();
    BOOST_REQUIRE(reaches(workers, &pool_stats::threads, 0));
    BOOST_TEST((std::chrono::steady_clock::now() - last_work >= 30ms));
}

BOOST_AUTO_TEST_CASE(a_trickle_does_not_keep_every_thread_alive)
{
    for (const std::size_t core : {1U, 8U}) {
        pool workers({.core_threads = core,
                      .max_threads = 8,
                      .keep_alive = 50ms,
                      .queue = synchronous(wait_for_room),
                      .core_threads_retire = core == 8});
        {
            const gate blocked;
            fill(workers, blocked);
        }
        BOOST_TEST(eventually([&] {
            workers.submit(nothing).get();
            return workers.stats().threads <= 2;
        }));
    }
}

BOOST_AUTO_TEST_CASE(no_task_waits_behind_a_blocked_worker_while_another_is_idle)
{
    pool workers(4);
    for (int round = 0; round < 100; ++round) {
        // Tiny tasks first, so that the workers are in every state between busy and asleep.
        for (int i = 0; i < round * 5; ++i)
            boost::asio::post(workers, nothing);
        const gate blocked;
        for (int i = 0; i < 4; ++i)
            boost::asio::post(workers, blocked.task());
        BOOST_REQUIRE(blocked.await(4));
    }
}

BOOST_AUTO_TEST_CASE(one_producers_handlers_leave_in_order)
{
    pool worker(one_thread(bounded(7, wait_for_room)));
    std::vector<int> seen, expected(5000);
    std::iota(expected.begin(), expected.end(), 0);
    for (const int number : expected) {
        if (number % 3 == 0) // of several sizes, so that they fall unevenly across the storage
            boost::asio::post(
                worker, [&seen, wide = std::array<int, 200>{number}] { seen.push_back(wide[0]); });
        else
            boost::asio::post(worker, [&seen, number] { seen.push_back(number); });
    }
    worker.join();
    BOOST_TEST(seen == expected);
}

BOOST_AUTO_TEST_SUITE_END()
