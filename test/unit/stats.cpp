// SPDX-License-Identifier: BSL-1.0

// Statistics, hooks and the registry.

#include "support/scenarios.hpp"

#include <spillway/registry.hpp>

BOOST_AUTO_TEST_SUITE(pool_statistics)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

void fail()
{
    throw std::runtime_error("broken");
}

// A task that takes time is what these tests measure.
void take_30ms()
{
    std::this_thread::sleep_for(30ms);
}

std::uint64_t count_above(const histogram& times, duration bound)
{
    std::uint64_t count = times.buckets.back();
    for (std::size_t i = 0; i < histogram::bounds.size(); ++i)
        count += histogram::bounds[i] > bound ? times.buckets[i] : 0;
    return count;
}

BOOST_AUTO_TEST_CASE(each_way_to_end_has_its_counter_and_each_refusal_calls_the_hook)
{
    std::mutex mutex;
    std::vector<boost::system::error_code> refusals;
    options settings = one_thread(bounded(2, reject));
    settings.on_refusal = [&](boost::system::error_code reason) {
        const std::lock_guard lock(mutex);
        refusals.push_back(reason);
    };
    pool other(1), worker(settings);
    const gate blocked;
    BOOST_TEST(ending_of(worker.submit(fail)) == "broken");
    asio::post(worker, blocked.task());
    BOOST_REQUIRE(blocked.await(1));
    BOOST_TEST(ending_of(worker.submit(expire_after(1ms), nothing)) == "expired");
    BOOST_TEST(worker.submit(nothing).cancel());
    BOOST_TEST((worker.try_post(nothing) && worker.try_post(nothing)));
    BOOST_TEST(!worker.try_post(nothing));
    worker.submit(discard, nothing);
    worker.submit(spill_to(other.get_executor()), nothing).get();
    check_accounts(worker);
    worker.cancel();
    blocked.open();
    worker.join();

    const pool_stats s = worker.stats();
    BOOST_TEST((std::vector{s.completed, s.failed, s.rejected, s.dropped, s.expired, s.cancelled,
                            s.spilled, s.abandoned,
                            s.submitted} == std::vector<std::uint64_t>{1, 1, 1, 1, 1, 1, 1, 2, 9}));
    BOOST_TEST(s.peak_queued == 2U);
    BOOST_TEST((refusals ==
                std::vector<boost::system::error_code>{errc::expired, errc::full, errc::dropped}));
}

BOOST_AUTO_TEST_CASE(a_try_post_task_that_waited_too_long_does_not_run)
{
    pool worker({.queue = unbounded(), .max_queue_time = 10ms}, manual);
    std::string ran;
    BOOST_TEST(worker.try_post([&] { ran += "try_post"; }));
    asio::post(worker, [&] { ran += "post"; });
    worker.advance(11ms);
    worker.join();
    BOOST_TEST(ran == "post");
    BOOST_TEST(worker.stats().expired == 1U);
}

BOOST_AUTO_TEST_CASE(the_peak_is_kept_although_nobody_looked)
{
    pool worker(one_thread(unbounded()));
    for (const int tasks : {10, 300, 20}) {
        const gate blocked;
        for (int i = 0; i <= tasks; ++i)
            asio::post(worker, blocked.task());
        blocked.open();
        worker.wait_idle();
    }
    BOOST_TEST(worker.stats().peak_queued == 300U);
}

BOOST_AUTO_TEST_CASE(snapshots_under_load_add_up_and_counters_never_go_back)
{
    pool workers({.core_threads = 1,
                  .max_threads = 3,
                  .keep_alive = 0s,
                  .queue = bounded(8, wait_for_room)});
    std::atomic<bool> done = false;
    const std::jthread producer([&] {
        for (int i = 0; i < 10'000; ++i)
            asio::post(workers, nothing);
        done = true;
    });
    for (pool_stats last; !done; std::this_thread::yield()) {
        const pool_stats s = workers.stats();
        BOOST_REQUIRE(s.completed >= last.completed);
        BOOST_REQUIRE(s.submitted == s.completed + s.active + s.queued + s.waiting);
        BOOST_REQUIRE(s.active <= 3U);
        last = s;
    }
}

BOOST_AUTO_TEST_CASE(a_slow_task_among_fast_ones_is_seen)
{
    pool worker(1, held);
    for (int i = 0; i < 10'000; ++i)
        asio::post(worker, i % 3001 == 3000 ? take_30ms : nothing);
    worker.run();
    const histogram times = worker.stats().run_time;
    BOOST_TEST(times.count() == 10'000U);
    BOOST_TEST(count_above(times, 25ms) >= 3U);
    BOOST_TEST(times.sum.count() >= 0.09);
    BOOST_TEST((times.quantile(0.5) < 25ms));
    BOOST_TEST((times.quantile(1) >= 30ms));
}

BOOST_AUTO_TEST_CASE(time_in_the_queue_and_a_stuck_task_are_seen)
{
    pool worker(one_thread(unbounded()));
    const gate blocked;
    asio::post(worker, blocked.task());
    asio::post(worker, nothing);
    take_30ms();
    BOOST_TEST(eventually([&] { return worker.stats().longest_running >= 30ms; }));
    blocked.open();
    worker.wait_idle();
    BOOST_TEST(worker.stats().queue_wait.count() == 2U);
    BOOST_TEST(count_above(worker.stats().queue_wait, 25ms) >= 1U);
    BOOST_TEST((worker.stats().longest_running == 0s));
}

BOOST_AUTO_TEST_CASE(a_quantile_is_the_bound_of_its_bucket)
{
    histogram times;
    BOOST_TEST((times.quantile(0.5) == 0s));
    times.buckets[0] = 90;
    times.buckets[6] = 9;
    times.buckets.back() = 1;
    BOOST_TEST((times.quantile(0) == 10us));
    BOOST_TEST((times.quantile(0.9) == 10us));
    BOOST_TEST((times.quantile(0.99) == 1ms));
    BOOST_TEST((times.quantile(1) == duration::max()));
}

BOOST_AUTO_TEST_CASE(hooks_surround_each_task_and_termination_comes_last_and_once)
{
    std::string story;
    {
        pool worker(
            {.core_threads = 1,
             .queue = unbounded(),
             .on_thread_stop = [&] { story += " stop"; },
             .before_task = [&] { story += '('; },
             .after_task = [&](outcome way) { story += way == outcome::failed ? "!)" : ")"; },
             .on_termination = [&] { story += " end"; },
             .on_error = [](const auto&) {}});
        asio::post(worker, [&] { story += "post"; });
        asio::post(worker, fail);
        worker.submit([&] { story += "submit"; });
        worker.submit(fail);
        worker.join();
        worker.stop();
    }
    BOOST_TEST(story == "(post)(!)(submit)(!) stop end");
}

std::string registered()
{
    std::string names;
    for_each_pool([&](pool& member) {
        if (member.name().starts_with('#'))
            names += member.name();
    });
    return names;
}

BOOST_AUTO_TEST_CASE(the_registry_lists_living_pools_oldest_first)
{
    const auto named = [](const char* name) { return options{.name = name, .queue = unbounded()}; };
    std::optional<pool> first(named("#a"));
    const pool second(named("#b")), twin(named("#b"));
    BOOST_TEST(registered() == "#a#b#b");
    first.reset();
    BOOST_TEST(registered() == "#b#b");
}

BOOST_AUTO_TEST_CASE(the_registry_can_be_read_while_pools_come_and_go)
{
    std::atomic<int> visits = 0;
    const std::jthread maker([&](const std::stop_token& stop) {
        while (!stop.stop_requested())
            pool(1).submit(nothing).get();
    });
    BOOST_TEST(eventually([&] {
        for_each_pool([&](pool& member) { visits += member.stats().max_threads == 1 ? 1 : 0; });
        return visits >= 50;
    }));
}

BOOST_AUTO_TEST_SUITE_END()
