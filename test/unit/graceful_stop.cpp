// SPDX-License-Identifier: BSL-1.0

#include "support/endings.hpp"
#include "support/pools.hpp"

#include <spillway/future.hpp>
#include <spillway/graceful_stop.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/test/unit_test.hpp>

#include <csignal>
#include <list>

BOOST_AUTO_TEST_SUITE(stopping_gracefully)

using namespace std::chrono_literals;

struct two_pools
{
    static spillway::options named(std::string name)
    {
        spillway::options made = support::one_thread(spillway::bounded(1, spillway::wait_for_room));
        made.name = std::move(name);
        return made;
    }

    spillway::pool front{named("front")}, back{named("back\n")};
    support::gate held;
};

BOOST_FIXTURE_TEST_CASE(a_signal_to_busy_pools_lets_a_request_that_needs_both_finish, two_pools)
{
    auto request = front.submit([this, wait = held.task()] {
        wait();
        return back.submit([] { return 42; }).get();
    });
    BOOST_REQUIRE(back.try_post(held.task()));
    BOOST_REQUIRE(held.await(2));

    bool told_first = false;
    spillway::graceful_stop stop(
        {.on_stop = [&] { told_first = !front.stats().closed && !back.stats().closed; },
         .pools = {front, back}});
    BOOST_REQUIRE(std::raise(SIGTERM) == 0);
    BOOST_REQUIRE(support::eventually([&] { return front.stats().closed; }));
    BOOST_REQUIRE(std::raise(SIGTERM) == 0);
    BOOST_TEST(!back.stats().closed);
    held.open();

    const spillway::stop_report& report = stop.wait();
    BOOST_TEST(request.get() == 42);
    BOOST_TEST(told_first);
    BOOST_TEST(report.signal == SIGTERM);
    BOOST_TEST(report.finished());
    BOOST_REQUIRE(report.pools.size() == 2U);
    BOOST_TEST(report.pools[0].name == "front");
    BOOST_TEST(report.pools[1].summary().starts_with(R"(pool "back\x0a": drained in )"));
    BOOST_TEST(back.stats().stopped);
}

BOOST_FIXTURE_TEST_CASE(the_deadline_holds_while_the_server_waits_for_room, two_pools)
{
    support::fill(front, held);
    support::fill(back, held);
    spillway::graceful_stop stop({.on_stop = [&] { boost::asio::post(back, [] {}); },
                                  .pools = {front, back},
                                  .grace = 20ms,
                                  .signals = {}});
    stop.request();

    spillway::stop_report& report = stop.wait();
    BOOST_TEST(report.signal == 0);
    BOOST_TEST(!report.finished());
    BOOST_REQUIRE(report.pools.size() == 2U);
    BOOST_TEST(report.pools[0].summary().ends_with(
        ": 1 still running, 1 not run, 0 aborted, 0 handlers left"));
    BOOST_TEST(report.pools[1].drain.not_run.size() == 1U);
}

BOOST_AUTO_TEST_CASE(all_pools_share_one_deadline)
{
    // With a grace for each, this would take longer than a test's patience.
    constexpr auto grace = 250ms;
    std::list<spillway::pool> pools;
    std::list<boost::asio::executor_work_guard<spillway::pool::executor_type>> unending;
    spillway::stop_plan plan{.grace = grace};
    while (grace * pools.size() <= support::patience) {
        plan.pools.emplace_back(pools.emplace_back(support::one_thread(spillway::unbounded())));
        unending.emplace_back(pools.back().get_executor());
    }
    spillway::graceful_stop stop(plan);
    stop.request();
    BOOST_TEST(support::eventually([&] { return pools.back().stats().stopped; }));
    BOOST_TEST(!stop.wait().pools.back().drain.finished);
}

BOOST_FIXTURE_TEST_CASE(a_task_may_request_it_and_a_failing_server_does_not_prevent_it, two_pools)
{
    int calls = 0;
    spillway::graceful_stop stop({.on_stop =
                                      [&] {
                                          ++calls;
                                          throw std::domain_error("no acceptor");
                                      },
                                  .pools = {front, back}});
    BOOST_REQUIRE(front.try_post([&] {
        stop.request();
        stop.request();
    }));
    const spillway::stop_report& report = stop.wait();
    BOOST_TEST(&stop.wait() == &report);
    BOOST_TEST(calls == 1);
    BOOST_TEST(!report.finished());
    BOOST_TEST(report.pools.at(1).drain.finished);
    BOOST_REQUIRE(report.error);
    BOOST_CHECK_THROW(std::rethrow_exception(report.error), std::domain_error);
}

BOOST_AUTO_TEST_CASE(it_ends_the_run_of_a_held_pool_once_the_server_has_closed_its_io)
{
    spillway::pool io(2, spillway::held);
    boost::asio::steady_timer idle(io, 1h);
    boost::system::error_code ended;
    idle.async_wait([&](boost::system::error_code error) { ended = error; });
    spillway::graceful_stop stop(
        {.on_stop = [&] { boost::asio::post(io, [&] { idle.cancel(); }); }, .pools = {io}});
    boost::asio::post(io, [&] { stop.request(); });
    io.run();
    BOOST_TEST(stop.wait().finished());
    BOOST_TEST((ended == boost::asio::error::operation_aborted));
}

BOOST_FIXTURE_TEST_CASE(the_destructor_finishes_a_stop_but_does_not_begin_one, two_pools)
{
    spillway::graceful_stop({.pools = {front}}).request();
    BOOST_TEST(front.stats().stopped);
    {
        const spillway::graceful_stop unused({.pools = {back}});
    }
    BOOST_TEST(!back.stats().closed);
}

BOOST_FIXTURE_TEST_CASE(a_plan_that_makes_no_sense_is_refused, two_pools)
{
    const auto refuses = [](const std::string& words, spillway::stop_plan plan) {
        BOOST_CHECK_EXCEPTION(
            spillway::graceful_stop{plan}, std::invalid_argument,
            [&](const auto& e) { return std::string(e.what()).find(words) != std::string::npos; });
    };
    refuses("grace (-1s)", {.grace = -1s});
    refuses("\"front\") is listed twice", {.pools = {front, back, front}});
    refuses("signals (9) cannot be caught", {.signals = {SIGKILL}});
}

BOOST_FIXTURE_TEST_CASE(an_on_stop_that_never_returns_is_reported, two_pools)
{
    spillway::graceful_stop stop({.on_stop = held.task(), .pools = {front}, .grace = 1ms});
    stop.request();
    BOOST_TEST(support::name_of(stop.wait().error) == "on_stop did not return");
    BOOST_TEST(front.stats().stopped);
}

BOOST_AUTO_TEST_CASE(an_idle_pool_is_drained_although_its_turn_comes_after_the_deadline)
{
    for (int round = 0; round < 20; ++round) {
        spillway::pool stuck(1), used(2), unused({.queue = spillway::unbounded()});
        const support::gate held;
        boost::asio::post(stuck, held.task());
        BOOST_REQUIRE(held.await(1));
        used.submit([] {}).get();
        spillway::graceful_stop stop({.pools = {stuck, used, unused}, .grace = 1ms});
        stop.request();
        const spillway::stop_report& report = stop.wait();
        BOOST_TEST(!report.pools.at(0).drain.finished);
        BOOST_TEST((report.pools.at(1).drain.finished && report.pools.at(2).drain.finished));
    }
}

BOOST_AUTO_TEST_SUITE_END()
