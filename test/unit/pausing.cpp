// SPDX-License-Identifier: BSL-1.0

// `pause`, `resume`, and the limits that change in the middle of an incident.

#include "support/scenarios.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

BOOST_AUTO_TEST_SUITE(pausing)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

// A worker that could have started a task has had its chance when this returns.
void let_io_run(pool& target, duration span = 2ms)
{
    asio::steady_timer timer(target, span);
    std::promise<void> fired;
    timer.async_wait([&](boost::system::error_code) { fired.set_value(); });
    BOOST_REQUIRE((fired.get_future().wait_for(patience) == std::future_status::ready));
}

BOOST_AUTO_TEST_CASE(no_kind_of_task_starts_and_io_goes_on)
{
    for (const std::size_t threads : {1, 3}) {
        pool workers({.core_threads = threads, .queue = unbounded()});
        workers.submit(nothing).get();
        workers.pause();

        std::atomic<int> ran = 0;
        const auto count = [&] { ++ran; };
        task_group group(workers);
        asio::post(workers, count);
        asio::post(strand(workers), count);
        BOOST_TEST(workers.try_post(count));
        workers.submit({priority::critical, in_order(1)}, count);
        group.run(count);
        let_io_run(workers);

        BOOST_TEST(ran == 0);
        BOOST_TEST(workers.stats().paused);
        BOOST_TEST(workers.stats().queued == 5U);
        workers.resume();
        workers.wait_idle();
        BOOST_TEST(ran == 5);
        check_accounts(workers);
    }
}

BOOST_AUTO_TEST_CASE(a_running_task_ends_and_its_worker_takes_no_other)
{
    pool worker(one_thread(unbounded()));
    const gate blocked;
    auto first = worker.submit(blocked.task());
    auto second = worker.submit(nothing);
    BOOST_REQUIRE(blocked.await(1));
    worker.pause();
    blocked.open();
    first.get();
    let_io_run(worker);
    BOOST_TEST(!second.is_ready());
    worker.resume();
    BOOST_TEST(ending_of(second) == "ok");
}

BOOST_AUTO_TEST_CASE(the_bound_holds_and_no_thread_is_added)
{
    pool workers({.core_threads = 1, .max_threads = 4, .queue = bounded(2, reject)});
    workers.pause();
    BOOST_TEST((workers.try_post(nothing) && workers.try_post(nothing)));
    BOOST_TEST(!workers.try_post(nothing));
    BOOST_TEST(workers.stats().threads == 0U);
    workers.resume();
    workers.wait_idle();
    BOOST_TEST(workers.stats().completed == 2U);
}

BOOST_AUTO_TEST_CASE(a_caller_waits_and_does_not_run_its_task)
{
    pool worker(one_thread(synchronous(caller_runs)));
    worker.pause();
    std::atomic<bool> ran = false;
    std::jthread caller([&] { worker.submit([&] { ran = true; }).get(); });
    BOOST_TEST(eventually([&] { return worker.stats().waiting == 1; }));
    BOOST_TEST(!ran);
    worker.resume();
    caller.join();
    BOOST_TEST(worker.stats().caller_ran == 0U);
}

BOOST_AUTO_TEST_CASE(a_worker_that_waits_for_its_own_tasks_runs_them_only_after_the_pause)
{
    for (const bool uses_group : {false, true}) {
        pool worker(one_thread(bounded(8, reject)));
        std::atomic<bool> ran = false;
        auto outer = worker.submit([&] {
            task_group group(worker);
            const auto inner = [&] { ran = true; };
            if (uses_group)
                group.run(inner);
            worker.pause();
            uses_group ? group.wait() : worker.submit(inner).get();
        });
        BOOST_TEST(eventually([&] { return worker.stats().blocked == 1; }));
        BOOST_TEST(!ran);
        worker.resume();
        BOOST_TEST(ending_of(outer) == "ok");
        BOOST_TEST(ran);
    }
}

BOOST_AUTO_TEST_CASE(a_worker_that_floods_its_own_paused_pool_waits_past_max_waiting)
{
    pool worker({.core_threads = 1, .queue = bounded(2, caller_runs), .max_waiting = 10});
    auto flood = worker.submit([&] {
        worker.pause();
        for (int i = 0; i < 100; ++i)
            worker.submit(nothing);
    });
    BOOST_TEST(eventually([&] { return worker.stats().waiting == 1; }));
    BOOST_TEST(worker.stats().queued == 12U);
    worker.resume();
    BOOST_TEST(ending_of(flood) == "ok");
}

BOOST_AUTO_TEST_CASE(the_bound_in_time_stands_still_and_deadlines_apply)
{
    pool workers(
        {.max_threads = 8, .queue = bounded(100ms, reject), .growth = growth_order::adaptive});
    workers.submit(nothing).get();
    workers.pause();
    auto patient = workers.submit(nothing);
    BOOST_TEST(ending_of(workers.submit(deadline(250ms), nothing)) == "late");
    BOOST_TEST(workers.stats().thread_limit == 1U);
    BOOST_TEST(!patient.is_ready());
    workers.resume();
    BOOST_TEST(ending_of(patient) == "ok");
}

BOOST_AUTO_TEST_CASE(each_way_to_end_a_pool_resumes_it)
{
    using ender = void (*)(std::optional<pool>&);
    for (const ender end : std::initializer_list<ender>{
             [](std::optional<pool>& target) { target->close(); },
             [](std::optional<pool>& target) { target->join(); },
             [](std::optional<pool>& target) { target->run(); },
             [](std::optional<pool>& target) { target->drain(1h); },
             [](std::optional<pool>& target) { target->async_drain(1h, asio::use_future).get(); },
             [](std::optional<pool>& target) { target.reset(); }}) {
        std::optional<pool> worker(one_thread(unbounded()));
        worker->pause();
        auto result = worker->submit(nothing);
        end(worker);
        BOOST_TEST(ending_of(result) == "ok");
    }

    pool closed(1);
    closed.close();
    closed.pause();
    BOOST_TEST(!closed.stats().paused);
}

BOOST_AUTO_TEST_CASE(a_new_max_queue_time_is_for_the_calls_that_follow)
{
    pool worker(one_thread(unbounded()));
    worker.pause();
    std::string ran;
    BOOST_TEST(worker.try_post([&] { ran += 'a'; }));
    worker.reconfigure({.max_queue_time = 1ms});
    BOOST_TEST(worker.try_post([&] { ran += 'b'; }));
    BOOST_TEST(worker.try_post(tenant("acme"), [&] { ran += 'b'; }));
    BOOST_TEST(ending_of(worker.submit(nothing)) == "expired");
    BOOST_TEST((worker.settings().max_queue_time == 1ms));
    worker.reconfigure({.max_queue_time = duration::max()});
    BOOST_TEST(worker.try_post([&] { ran += 'c'; }));
    worker.join();
    BOOST_TEST(ran == "ac");
}

BOOST_AUTO_TEST_CASE(more_permits_go_to_those_who_wait_and_fewer_take_none_away)
{
    pool worker({.core_threads = 1, .queue = unbounded(), .permits = 1});
    permit first = worker.try_acquire_permit();
    auto second = worker.async_acquire_permit(asio::use_future);
    auto third = worker.async_acquire_permit(asio::use_future);

    worker.reconfigure({.permits = 2});
    permit held = second.get();
    BOOST_TEST(worker.stats().waiting_for_permit == 1U);

    worker.reconfigure({.permits = 1});
    first.release();
    BOOST_TEST(worker.stats().waiting_for_permit == 1U);
    held.release();
    BOOST_TEST(static_cast<bool>(third.get()));
    BOOST_CHECK_THROW(worker.reconfigure({.permits = 0}), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(max_waiting_changes)
{
    pool worker({.core_threads = 1, .queue = synchronous(wait_for_room), .max_waiting = 0});
    worker.pause();
    const auto offer = [&] { return worker.async_submit(nothing, asio::use_future); };
    BOOST_TEST(ending_of(offer()) == "full");
    worker.reconfigure({.max_waiting = 1});
    auto waits = offer();
    BOOST_TEST(ending_of(offer()) == "full");
    worker.resume();
    BOOST_TEST(ending_of(waits) == "ok");
}

BOOST_AUTO_TEST_SUITE_END()
