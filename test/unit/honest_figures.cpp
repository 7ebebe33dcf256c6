// SPDX-License-Identifier: BSL-1.0

// What the statistics say of tasks that do not simply run.

#include "support/scenarios.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include <latch>

BOOST_AUTO_TEST_SUITE(honest_figures)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

// Completed, failed, expired, cancelled and interrupted.
std::string endings_in(const pool& target)
{
    check_accounts(target);
    const pool_stats s = target.stats();
    std::string text;
    for (const std::uint64_t count : {s.completed, s.failed, s.expired, s.cancelled, s.interrupted})
        text += std::to_string(count);
    return text;
}

void await_stop(const std::stop_token& stop)
{
    std::latch stopped(1);
    const std::stop_callback wake(stop, [&] { stopped.count_down(); });
    stopped.wait();
}

BOOST_AUTO_TEST_CASE(the_waits_of_tasks_that_expire_count)
{
    for (const priority rank : {priority::normal, priority::low}) {
        pool worker(one_thread(unbounded()), manual);
        asio::post(worker, nothing);
        worker.step();

        std::vector<future<void>> results;
        results.reserve(100);
        for (int i = 0; i < 100; ++i)
            results.push_back(worker.submit({rank, expire_after(30ms)}, nothing));
        worker.advance(30ms);
        for (future<void>& result : results)
            BOOST_TEST(ending_of(result) == "expired");

        const pool_stats s = worker.stats();
        BOOST_TEST(s.queue_wait.count() == 101U);
        BOOST_TEST((s.queue_wait.quantile(0.5) >= 25ms));
        BOOST_TEST((s.by_priority[rank].queue_wait.quantile(0.5) >= 25ms));
        BOOST_TEST(s.by_priority[priority::normal].started + s.by_priority[priority::low].started ==
                   1U);
    }
}

BOOST_AUTO_TEST_CASE(so_do_those_that_are_evicted_cancelled_or_handed_back)
{
    pool worker({.core_threads = 1, .queue = bounded(1, discard_oldest), .max_queue_time = 1h});
    const gate blocked;
    asio::post(worker, blocked.task());
    BOOST_REQUIRE(blocked.await(1));

    BOOST_TEST(worker.submit(nothing).cancel());
    BOOST_TEST((worker.try_post(nothing) && worker.try_post(nothing)));
    BOOST_TEST(worker.cancel().size() == 1U);
    BOOST_TEST(worker.stats().queue_wait.count() == 4U);
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_permit_is_timed)
{
    pool worker({.core_threads = 1, .queue = unbounded(), .permits = 1});
    permit only = worker.try_acquire_permit();
    auto next = worker.async_acquire_permit(asio::use_future);
    only.release();
    next.get();
    BOOST_TEST(worker.stats().permit_wait.count() == 1U);
}

BOOST_AUTO_TEST_CASE(a_task_that_its_deadline_stops_is_expired_whether_it_returns_or_throws)
{
    for (const bool throws : {false, true}) {
        std::vector<outcome> seen;
        options settings = one_thread(unbounded());
        settings.after_task = [&](outcome way) { seen.push_back(way); };
        pool worker(settings, manual);
        worker.submit({deadline(1s), label("query")}, [&](const std::stop_token& stop) {
            worker.advance(1s);
            if (throws && stop.stop_requested())
                throw std::runtime_error("statement cancelled");
        });
        worker.join();

        const pool_stats s = worker.stats();
        BOOST_TEST(s.completed + s.failed == 0U);
        BOOST_TEST(s.expired == s.submitted);
        BOOST_TEST((s.workers_ran == 1U && s.timed_out == 1U));
        BOOST_TEST((seen.back() == outcome::expired));
        BOOST_TEST((s.by_label.at(0).interrupted == 1U && s.by_label.at(0).failed == 0U));
    }
}

BOOST_AUTO_TEST_CASE(a_task_that_a_cancellation_stops_is_cancelled)
{
    pool worker(one_thread(unbounded()));
    std::atomic<int> started = 0;
    const auto stoppable = [&](const std::stop_token& stop) {
        ++started;
        await_stop(stop);
    };

    const future<void> result = worker.submit(stoppable);
    BOOST_REQUIRE(eventually([&] { return started == 1; }));
    BOOST_TEST(!result.cancel());
    worker.wait_idle();
    BOOST_TEST(endings_in(worker) == "00011");

    task_group group(worker);
    group.run(stoppable);
    BOOST_REQUIRE(eventually([&] { return started == 2; }));
    group.cancel();
    BOOST_TEST(result_of([&] { group.wait(); }) == "aborted");
    worker.wait_idle();
    BOOST_TEST(endings_in(worker) == "00022");

    BOOST_TEST(worker.try_post(stoppable));
    BOOST_REQUIRE(eventually([&] { return started == 3; }));
    worker.cancel();
    worker.join();
    BOOST_TEST(endings_in(worker) == "00033");
}

BOOST_AUTO_TEST_CASE(one_that_cannot_be_stopped_completes)
{
    pool worker(one_thread(unbounded()));
    const gate blocked;
    const future<void> result = worker.submit(blocked.task());
    BOOST_REQUIRE(blocked.await(1));
    BOOST_TEST(!result.cancel());
    blocked.open();
    worker.join();
    BOOST_TEST(endings_in(worker) == "10000");
}

asio::awaitable<void> sleep_for_ever()
{
    asio::steady_timer timer(co_await asio::this_coro::executor, 1h);
    co_await timer.async_wait(asio::use_awaitable);
}

BOOST_AUTO_TEST_CASE(a_coroutine_that_its_deadline_stops_has_not_failed)
{
    pool worker(one_thread(unbounded()));
    auto result = worker.async_spawn(deadline(20ms), sleep_for_ever(), asio::use_future);
    BOOST_TEST(ending_of(result) == "late");
    worker.join();

    const pool_stats s = worker.stats();
    BOOST_TEST(s.failed + s.io_handlers_failed + s.by_label.at(0).failed == 0U);
    BOOST_TEST(s.expired == 1U);
    BOOST_TEST(s.by_label.at(0).interrupted + s.by_label.at(0).refused == 1U);
}

BOOST_AUTO_TEST_CASE(a_cancelled_schedule_has_completed_nothing)
{
    pool worker(one_thread(unbounded()));
    schedule_after(worker, 1h, nothing).cancel();

    worker.pause();
    const scheduled_task due = schedule_after(worker, 0s, nothing);
    BOOST_REQUIRE(eventually([&] { return worker.stats().queued == 1; }));
    due.cancel();
    worker.join();
    BOOST_TEST(endings_in(worker) == "00010");
}

BOOST_AUTO_TEST_SUITE_END()
