// SPDX-License-Identifier: BSL-1.0
#include "support/awaiting.hpp"

#include <spillway/future.hpp>

#include <atomic>
#include <latch>

BOOST_AUTO_TEST_SUITE(futures)

using namespace std::chrono_literals;
using spillway::bounded, spillway::unbounded;
using support::result_of, support::one_thread;

void fail()
{
    throw std::runtime_error("broken");
}

int fibonacci(spillway::pool& cpu, int n)
{
    if (n < 2)
        return n;
    auto first = cpu.submit([&cpu, n] { return fibonacci(cpu, n - 1); });
    return fibonacci(cpu, n - 2) + first.get();
}

BOOST_AUTO_TEST_CASE(a_result_may_be_void_move_only_or_an_exception)
{
    spillway::pool cpu(1);
    auto page = cpu.submit([] { return std::make_unique<std::string>("<html>"); });
    BOOST_TEST(*page.get() == "<html>");
    BOOST_TEST(!page.valid());
    BOOST_CHECK_THROW(page.get(), std::future_error);

    int written = 0;
    cpu.submit([&written, given = std::make_unique<int>(7)] { written = *given; }).get();
    BOOST_TEST(written == 7);
    BOOST_TEST(result_of([&] { cpu.submit(fail).get(); }) == "broken");
}

BOOST_AUTO_TEST_CASE(timed_waits_time_out_and_take_any_limit)
{
    using std::chrono::system_clock;
    spillway::pool cpu(1);
    const support::gate held;
    auto result = cpu.submit(held.task());
    BOOST_TEST((result.wait_for(1ms) == std::future_status::timeout));
    BOOST_TEST((result.wait_for(std::chrono::hours::min()) == std::future_status::timeout));
    BOOST_TEST((result.wait_until(system_clock::now() + 1ms) == std::future_status::timeout));
    BOOST_TEST((result.wait_until(system_clock::time_point::min()) == std::future_status::timeout));
    BOOST_TEST(!result.is_ready());
    held.open();
    BOOST_TEST((result.wait_for(std::chrono::hours::max()) == std::future_status::ready));
    BOOST_TEST((result.wait_until(system_clock::time_point::max()) == std::future_status::ready));
}

BOOST_AUTO_TEST_CASE(cancelling_a_queued_task_frees_its_place_and_its_captures_at_once)
{
    spillway::pool cpu(one_thread(bounded(1, spillway::reject)));
    const support::gate held;
    support::occupy(cpu, held);
    const auto ran = std::make_shared<bool>(false);
    auto queued = cpu.submit([ran] { *ran = true; });
    BOOST_TEST(result_of([&] { cpu.submit(fail); }) == "full");

    BOOST_TEST(queued.cancel());
    BOOST_TEST(!queued.cancel());
    BOOST_TEST(ran.use_count() == 1);
    BOOST_TEST(result_of([&] { queued.get(); }) == "aborted");
    BOOST_TEST(cpu.try_post(held.task()));
    held.open();
    cpu.join();
    BOOST_TEST(!*ran);
    BOOST_TEST(cpu.stats().cancelled == 1U);
    support::check_accounts(cpu);
}

BOOST_AUTO_TEST_CASE(cancelling_a_running_task_signals_its_token_and_no_other)
{
    spillway::pool cpu(1);
    std::latch started(1);
    auto running = cpu.submit([&](std::stop_token stop) {
        started.count_down();
        support::wait_for_stop(stop);
        return std::string("gave up");
    });
    auto next = cpu.submit([](std::stop_token stop) { return stop.stop_requested(); });
    started.wait();
    BOOST_TEST(!running.cancel());
    BOOST_TEST(running.get() == "gave up");
    BOOST_TEST(!next.get());
}

BOOST_AUTO_TEST_CASE(a_cancel_that_races_the_worker_is_right_about_who_won)
{
    spillway::pool cpu(2);
    for (int i = 0; i < 2000; ++i) {
        bool ran = false;
        auto result = cpu.submit([&ran] { ran = true; });
        if (i % 2 == 0)
            std::this_thread::yield();
        const bool cancelled = result.cancel();
        BOOST_REQUIRE_EQUAL(result_of([&] { result.get(); }), cancelled ? "aborted" : "ok");
        BOOST_REQUIRE_EQUAL(ran, !cancelled);
    }
    cpu.join();
    BOOST_TEST(cpu.stats().completed + cpu.stats().cancelled == 2000U);
}

BOOST_AUTO_TEST_CASE(only_an_exception_that_nobody_read_is_reported)
{
    support::error_log errors;
    spillway::future<void> outlives_the_pool;
    {
        spillway::pool cpu({.core_threads = 1, .queue = unbounded(), .on_error = errors.handler()});
        BOOST_CHECK_THROW(cpu.submit(fail).get(), std::runtime_error);
        cpu.wait_idle();
        BOOST_TEST(errors.count() == 0U);

        cpu.submit(fail);
        cpu.submit(fail).wait();
        outlives_the_pool = cpu.submit(fail);
    }
    BOOST_TEST(errors.count("broken") == 2U);
    outlives_the_pool = {};
    BOOST_TEST(errors.count("broken") == 3U);
}

BOOST_AUTO_TEST_CASE(fork_join_finishes_on_one_thread)
{
    for (const auto& queue : {unbounded(), bounded(2, spillway::wait_for_room),
                              spillway::synchronous(spillway::caller_runs)}) {
        spillway::pool cpu(one_thread(queue));
        BOOST_TEST(cpu.submit([&] { return fibonacci(cpu, 12); }).get() == 144);
        cpu.join();
        support::check_accounts(cpu);
    }
}

BOOST_AUTO_TEST_CASE(a_worker_runs_the_awaited_task_and_no_other_and_only_in_an_untimed_wait)
{
    support::transcript order;
    spillway::pool cpu(1);
    cpu.submit([&] {
        cpu.submit(order.task("earlier"));
        auto awaited = cpu.submit(order.task("awaited"));
        if (awaited.wait_for(1ms) == std::future_status::timeout)
            order.add("timeout");
        awaited.get();
        order.add("parent");
    });
    BOOST_TEST(order.await(4) == "timeout awaited parent earlier");
}

BOOST_AUTO_TEST_CASE(another_pools_worker_does_not_run_the_awaited_task)
{
    spillway::pool cpu(1);
    spillway::pool other(1);
    const support::gate held;
    support::occupy(cpu, held);
    auto on_cpu = other.submit([&] {
        return cpu.submit([&] { return cpu.get_executor().running_in_this_thread(); }).get();
    });
    BOOST_TEST(support::eventually([&] { return other.stats().blocked == 1; }));
    held.open();
    BOOST_TEST(on_cpu.get());
}

BOOST_AUTO_TEST_CASE(a_task_expires_by_the_pools_limit_or_the_calls_while_every_worker_is_stuck)
{
    auto settings = one_thread(unbounded());
    settings.max_queue_time = 1ms;
    support::transcript ran;
    spillway::pool db(settings);
    const support::gate held;
    const spillway::expire_after never(spillway::duration::max());
    db.submit(never, held.task());
    BOOST_REQUIRE(held.await(1));

    auto patient = db.submit(never, ran.task("patient"));
    BOOST_TEST(result_of([&] { db.submit(ran.task("by_pool")).get(); }) == "expired");
    auto by_call = db.submit(spillway::expire_after(2ms), ran.task("by_call"));
    BOOST_CHECK_THROW(by_call.get(), spillway::refused);
    BOOST_TEST(db.stats().queued == 1U);
    held.open();
    db.join();
    BOOST_TEST(ran.await() == "patient");
    BOOST_TEST(db.stats().expired == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
