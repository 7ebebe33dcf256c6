// SPDX-License-Identifier: BSL-1.0

// The members that only `io_context` has, and those that only `thread_pool` has.

#include "support/groups.hpp"
#include "support/pools.hpp"

#include <boost/asio.hpp>
#include <boost/test/unit_test.hpp>

#include <atomic>
#include <future>

BOOST_AUTO_TEST_SUITE(conforming_members)

namespace asio = boost::asio;
using namespace std::chrono_literals;

// On io_uring, Asio also counts the handlers of its own with which it submits a timer.
bool counts_with_timer(std::size_t counted, std::size_t handlers)
{
#ifdef BOOST_ASIO_HAS_IO_URING_AS_DEFAULT
    return counted >= handlers;
#else
    return counted == handlers;
#endif
}

CONFORMANCE_CASE(nothing_runs_before_run, like_io_context, make)
{
    std::atomic<int> ran = 0;
    const auto context = make(2);
    asio::io_context& base = *context;
    asio::steady_timer timer(*context, 0s);
    timer.async_wait([&](auto) { ++ran; });
    asio::post(base, [&] { ++ran; });
    for (int i = 0; i < 2000; ++i) // more than the bound
        asio::dispatch(*context, [&] { ++ran; });
    std::this_thread::sleep_for(30ms);
    BOOST_TEST(ran == 0);
    BOOST_TEST(!context->stopped());
    BOOST_TEST(counts_with_timer(context->run(), 2002));
    BOOST_TEST(ran == 2002);
    BOOST_TEST(context->stopped());
}

CONFORMANCE_CASE(run_returns_at_once_without_work, like_io_context, make)
{
    BOOST_TEST(make(2)->run() == 0U);
}

CONFORMANCE_CASE(run_needs_a_restart_each_time, like_io_context, make)
{
    const auto context = make(2);
    asio::io_context& base = *context;
    context->run();
    for (int round = 0; round < 50; ++round) {
        std::atomic<int> ran = 0;
        asio::steady_timer timer(base, 100us);
        timer.async_wait([&](auto) { asio::post(*context, [&] { ++ran; }); });
        asio::post(*context, [&] { asio::post(base, [&] { ++ran; }); });
        BOOST_TEST(context->run() == 0U);
        round % 2 == 0 ? context->restart() : base.restart();
        BOOST_TEST(!context->stopped());
        BOOST_TEST(ran == 0);
        BOOST_TEST(counts_with_timer(context->run(), 4));
        BOOST_REQUIRE(ran == 2);
    }
}

CONFORMANCE_CASE(restart_resumes_what_stop_left, like_io_context, make)
{
    for (const bool through_base : {false, true}) {
        std::string order;
        const auto context = make(1);
        asio::io_context& base = *context;
        asio::steady_timer timer(*context, 1h);
        timer.async_wait([&](auto) { order += 'c'; });
        asio::post(*context, [&] { through_base ? base.stop() : context->stop(); });
        asio::post(*context, [&] {
            order += 'b';
            timer.cancel();
        });
        context->run();
        order += 'a';
        context->restart();
        context->run();
        BOOST_TEST(order == "abc");
    }
}

CONFORMANCE_CASE(stop_before_run_runs_nothing, like_io_context, make)
{
    for (const bool through_base : {false, true}) {
        const auto context = make(2);
        asio::io_context& base = *context;
        asio::post(*context, [] {});
        through_base ? base.stop() : context->stop();
        BOOST_TEST(context->stopped());
        BOOST_TEST(context->run() == 0U);
        context->restart();
        BOOST_TEST(context->run() == 1U);
    }
}

CONFORMANCE_CASE(what_is_posted_after_a_stop_through_the_base_does_not_run, like_io_context, start)
{
    for (std::size_t round = 0; round < 100; ++round) {
        std::atomic<bool> ran = false;
        const auto [context, join] = start(1 + round % 4);
        asio::io_context& base = *context;
        asio::post(*context, asio::use_future).get();
        base.stop();
        asio::post(*context, [&] { ran = true; });
        join();
        BOOST_REQUIRE_MESSAGE(!ran, "round " << round);
    }
}

CONFORMANCE_CASE(a_handler_that_polls_holds_up_nothing, like_io_context, start)
{
    for (const bool through_base : {false, true}) {
        std::atomic<int> ran = 0, ran_meanwhile = 0;
        const auto subject = start(3);
        auto& context = *subject.context;
        asio::io_context& base = context;
        auto timer =
            through_base ? asio::steady_timer(base, 1ms) : asio::steady_timer(context, 1ms);
        timer.async_wait([&](auto) {
            const auto deadline = std::chrono::steady_clock::now() + support::patience;
            for (int i = 1; i <= 5; ++i) {
                asio::post(context, [&] { ++ran; });
                while (ran < i && std::chrono::steady_clock::now() < deadline)
                    base.poll();
            }
            ran_meanwhile = ran.load();
        });
        subject.join();
        BOOST_TEST(ran_meanwhile == 5);
    }
}

CONFORMANCE_CASE(poll_returns_in_a_handler_of_the_only_thread, like_io_context, make)
{
    bool ran = false;
    const auto context = make(1);
    asio::io_context& base = *context;
    asio::steady_timer timer(*context, 5ms);
    timer.async_wait([&](auto) {
        asio::post(*context, [&] { ran = true; });
        base.poll();
    });
    context->run();
    BOOST_TEST(ran);
}

CONFORMANCE_CASE(several_threads_may_call_run, like_io_context, make)
{
    std::atomic<int> ran = 0;
    const auto [context, join] = support::run_by(3, make(3));
    for (int i = 0; i < 100; ++i)
        asio::post(*context, [&] { ++ran; });
    join();
    BOOST_TEST(ran == 100);
}

#ifndef BOOST_ASIO_NO_TS_EXECUTORS
CONFORMANCE_CASE(the_old_strand_works, like_io_context, make)
{
    int ran = 0;
    const auto context = make(4);
    const asio::io_context::strand strand(*context);
    for (int i = 0; i < 1000; ++i)
        asio::post(strand, [&] { ran += strand.running_in_this_thread() ? 1 : 0; });
    context->run();
    BOOST_TEST(ran == 1000);
}
#endif

CONFORMANCE_CASE(an_attached_thread_works_until_the_end, like_thread_pool, start)
{
    const auto subject = start(1);
    auto& context = *subject.context;
    const support::gate held;
    asio::post(context, held.task());
    BOOST_REQUIRE(held.await(1));
    const std::jthread helper([&] { context.attach(); });
    std::promise<std::thread::id> runner;
    asio::steady_timer timer(context, 1ms);
    timer.async_wait(
        [&](auto) { asio::post(context, [&] { runner.set_value(std::this_thread::get_id()); }); });
    BOOST_TEST(runner.get_future().get() == helper.get_id());
    held.open();
    context.wait();
}

CONFORMANCE_CASE(blocking_always_waits_for_the_handler, like_thread_pool, start)
{
    const auto [context, join] = start(1);
    const auto waiting = asio::require(context->executor(), asio::execution::blocking.always);
    bool on_worker = false;
    waiting.execute(
        [&] { waiting.execute([&] { on_worker = waiting.running_in_this_thread(); }); });
    BOOST_TEST(on_worker);
}

CONFORMANCE_CASE(occupancy_is_the_size, like_thread_pool, start)
{
    BOOST_TEST(asio::query(start(3).context->executor(), asio::execution::occupancy) == 3U);
}

CONFORMANCE_CASE(nothing_runs_after_join, like_thread_pool, start)
{
    bool ran = false;
    {
        const auto [context, join] = start(2);
        context->join();
        asio::post(*context, [&] { ran = true; });
        context->join();
    }
    BOOST_TEST(!ran);
}

BOOST_AUTO_TEST_SUITE_END()
