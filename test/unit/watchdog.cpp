// SPDX-License-Identifier: BSL-1.0

// When a thread is added for I/O, what it may do, and what watching costs an idle process.

#include "base/platform/system.hpp"
#include "support/child_process.hpp"
#include "support/scenarios.hpp"

#include <spillway/schedule.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <list>

BOOST_AUTO_TEST_SUITE(watching)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

options elastic(std::size_t core_threads)
{
    return {.core_threads = core_threads,
            .max_threads = 64,
            .queue = bounded(1000, reject),
            .on_error = [](const auto&) {}};
}

bool serves_a_timer(pool& target)
{
    asio::steady_timer timer(target, 2ms);
    return timer.async_wait(asio::use_future).wait_for(patience) == std::future_status::ready;
}

BOOST_AUTO_TEST_CASE(a_thread_that_is_added_for_io_runs_no_more_tasks_at_once)
{
    for (const bool has_schedule : {false, true}) {
        std::atomic<int> started = 0;
        pool cpu(elastic(2));
        asio::signal_set signals(cpu, SIGUSR2);
        if (has_schedule)
            schedule_at_fixed_rate(cpu, 1h, nothing);
        else
            signals.async_wait([](auto, int) {});
        const gate held;
        for (int i = 0; i < 500; ++i) {
            asio::post(cpu, [&, wait = held.task()] {
                ++started;
                wait();
            });
        }
        BOOST_REQUIRE(held.await(2));
        for (int round = 0; round < 20; ++round) { // which spans several of the watchdog's
            BOOST_REQUIRE(serves_a_timer(cpu));
            BOOST_TEST(cpu.try_post([&] { ++started; }));
        }
        BOOST_TEST(started == 2);
        BOOST_TEST(cpu.stats().threads > 2U);
#ifdef SPILLWAY_USES_LINUX // elsewhere a thread that waits for a processor looks blocked
        BOOST_TEST(cpu.stats().peak_threads < 8U);
#endif
        held.open();
        cpu.wait_idle();
        BOOST_TEST(started == 520);
    }
}

#if defined(SPILLWAY_USES_LINUX) && !defined(BOOST_USE_TSAN) && !defined(BOOST_USE_ASAN)
// The sanitizers have threads and locks of their own, which these cases would measure.

BOOST_AUTO_TEST_CASE(a_pool_that_is_starved_of_processor_time_does_not_grow)
{
    const std::string text = standard_error_of([] {
        cpu_set_t one{};
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);

        options settings = elastic(1);
        settings.niceness = 19;
        pool starved(settings);
        asio::io_context& base = starved;
        std::function<void()> chain = [&] { asio::post(base, chain); };
        starved.submit(chain).get();
        std::thread([] {
            for (std::atomic<bool> spins = true; spins;) {
            }
        }).detach();

        int late_looks = 0;
        const bool was_starved = eventually([&] {
            late_looks += starved.stats().event_loop_lag > 30ms ? 1 : 0;
            return late_looks == 200 || starved.stats().peak_threads > 1;
        });
        std::fprintf(stderr, "%s, %zu", was_starved ? "starved" : "served",
                     starved.stats().peak_threads);
        std::_Exit(0); // the worker would take long to leave
    });
    BOOST_TEST(text == "starved, 1");
}

struct idle_pools
{
    void add(const options& settings, bool has_timer, int count = 100)
    {
        for (; count > 0; --count) {
            pool& added = pools.emplace_back(settings);
            if (has_timer)
                timers.emplace_back(added, 1h).async_wait([](auto) {});
        }
    }

    // Only the waits that a thread chose are counted, so a busy machine adds none.
    static long waits()
    {
        rusage all{}, own{};
        getrusage(RUSAGE_SELF, &all);
        getrusage(RUSAGE_THREAD, &own);
        return all.ru_nvcsw - own.ru_nvcsw;
    }

    static void check_that_they_fall_quiet()
    {
        long per_second = 0;
        const bool are_quiet = eventually([&] {
            const long before = waits();
            const auto start = std::chrono::steady_clock::now();
            std::this_thread::sleep_for(330ms);
            per_second = (waits() - before) * 1s / (std::chrono::steady_clock::now() - start);
            return per_second < 50;
        });
        BOOST_TEST(are_quiet, per_second << " wake-ups a second");
    }

    static options started(options settings)
    {
        settings.prestart = true;
        return settings;
    }

    std::list<pool> pools;
    std::list<asio::steady_timer> timers;
};

BOOST_FIXTURE_TEST_CASE(a_hundred_pools_without_threads_seldom_wake, idle_pools)
{
    add(elastic(1), false);
    check_that_they_fall_quiet();
}

BOOST_FIXTURE_TEST_CASE(a_hundred_elastic_pools_seldom_wake, idle_pools)
{
    add(started(elastic(1)), false);
    check_that_they_fall_quiet();
}

BOOST_FIXTURE_TEST_CASE(a_hundred_fixed_pools_with_timers_seldom_wake, idle_pools)
{
    add(started(one_thread(unbounded())), true);
    check_that_they_fall_quiet();
}

BOOST_FIXTURE_TEST_CASE(a_hundred_pools_of_several_kinds_seldom_wake, idle_pools)
{
    add(elastic(1), false, 34);
    add(elastic(1), true, 33);
    add(one_thread(unbounded()), true, 33);
    check_that_they_fall_quiet();
}

BOOST_FIXTURE_TEST_CASE(a_last_worker_that_stays_for_io_seldom_wakes_and_then_retires, idle_pools)
{
    options settings = elastic(0);
    settings.keep_alive = 1ms;
    add(settings, true, 99);
    pool& guarded = pools.emplace_back(settings);
    auto guard = asio::make_work_guard(static_cast<asio::io_context&>(guarded));
    BOOST_REQUIRE(reaches(guarded, &pool_stats::threads, 1));
    check_that_they_fall_quiet();

    guard.reset();
    timers.clear();
    for (const pool& each : pools)
        BOOST_REQUIRE(reaches(each, &pool_stats::threads, 0));
}

BOOST_FIXTURE_TEST_CASE(a_hundred_elastic_pools_with_timers_seldom_wake_and_still_grow, idle_pools)
{
    add(elastic(1), true);
    check_that_they_fall_quiet();

    // The pools take turns, and to wait for that would exhaust the patience of one of these.
    const gate held;
    std::size_t blocked = 0;
    for (pool& each : pools) {
        if (++blocked % 2 == 0)
            asio::post(each, held.task());
        else
            asio::post(static_cast<asio::io_context&>(each), held.task());
    }
    BOOST_REQUIRE(held.await(blocked));
    BOOST_TEST(eventually([&] {
        return std::ranges::all_of(pools,
                                   [](const pool& each) { return each.stats().threads > 1; });
    }));
}
#endif

BOOST_AUTO_TEST_SUITE_END()
