// SPDX-License-Identifier: BSL-1.0

// Each way to end a pool, and what becomes of its tasks.

#include "support/child_process.hpp"
#include "support/scenarios.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>

BOOST_AUTO_TEST_SUITE(pool_shutdown)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

// A blocked worker, and behind it a task from each of `post`, `try_post` and `submit`.
struct backlog
{
    backlog()
    {
        asio::post(*worker, blocked.task());
        asio::post(*worker, [this] { ran += "post "; });
        BOOST_REQUIRE(worker->try_post([this] { ran += "try_post "; }));
        submitted = worker->submit([this] { ran += "submit "; });
        BOOST_REQUIRE(blocked.await(1));
    }

    std::string ran;
    error_log errors;
    std::optional<pool> worker{
        options{.core_threads = 1, .queue = bounded(10, reject), .on_error = errors.handler()}};
    gate blocked;
    future<void> submitted;
};

void wait_for_stop(const std::stop_token& stop)
{
    eventually([&] { return stop.stop_requested(); });
}

BOOST_AUTO_TEST_CASE(close_refuses_the_pools_own_calls_under_every_policy)
{
    pool other(1);
    for (const policy& rule : each_policy(other)) {
        BOOST_TEST_INFO_SCOPE(rule.name());
        pool worker(one_thread(bounded(1, rule)));
        const gate blocked;
        fill(worker, blocked);
        worker.close();
        BOOST_TEST(!worker.try_post(nothing));
        BOOST_TEST(result_of([&] { worker.submit(nothing); }) == "closed");
        BOOST_TEST(worker.stats().rejected == 2U);
    }
}

BOOST_FIXTURE_TEST_CASE(close_lets_admitted_work_and_handlers_run, backlog)
{
    worker->close();
    asio::post(*worker, [&] { ran += "late"; });
    BOOST_TEST(worker->stats().closed);
    BOOST_TEST(!worker->stats().stopped);
    blocked.open();
    worker->join();
    BOOST_TEST(ran == "post try_post submit late");
}

BOOST_FIXTURE_TEST_CASE(join_waits_for_queued_and_tracked_work_and_then_closes, backlog)
{
    auto guard = asio::make_work_guard(*worker);
    std::jthread joiner([&] { worker->wait(); });
    blocked.open();
    worker->wait_idle();
    BOOST_TEST(!worker->join_for(2ms));
    asio::steady_timer timer(*worker, 1ms);
    timer.async_wait([&](auto) { ran += "timer"; });
    guard.reset();
    joiner.join();
    BOOST_TEST(ran == "post try_post submit timer");
    BOOST_TEST(result_of([&] { worker->submit(nothing); }) == "closed");
    BOOST_TEST(worker->stats().threads == 0U);
    worker->join();
}

BOOST_FIXTURE_TEST_CASE(join_for_and_wait_idle_leave_the_pool_open, backlog)
{
    BOOST_TEST(!worker->join_for(1ms));
    BOOST_TEST(!worker->join_for(-1h));
    blocked.open();
    worker->wait_idle();
    BOOST_TEST(ran == "post try_post submit ");
    BOOST_TEST(ending_of(worker->submit(nothing)) == "ok");
}

BOOST_AUTO_TEST_CASE(join_for_returns_false_only_if_it_leaves_the_pool_running)
{
    for (int round = 0; round < 20; ++round) {
        pool idle(2);
        const bool joined = idle.join_for(0s);
        BOOST_TEST(joined == idle.stats().stopped);
    }
}

BOOST_FIXTURE_TEST_CASE(stop_aborts_futures_and_keeps_other_tasks_for_a_restart, backlog)
{
    worker->stop();
    BOOST_TEST(ending_of(submitted) == "aborted");
    BOOST_TEST(!worker->try_post(nothing));
    blocked.open();
    worker->join();
    BOOST_TEST(ran == "");
    BOOST_TEST(worker->stats().completed == 1U);
    BOOST_TEST(worker->stats().cancelled == 1U);
    BOOST_TEST(worker->stats().queued == 2U);
    check_accounts(*worker);

    worker->restart();
    worker->submit([&] { ran += "again"; }).get();
    BOOST_TEST(ran == "post try_post again");
}

BOOST_AUTO_TEST_CASE(a_task_may_stop_its_own_pool)
{
    pool workers(3);
    const auto guard = asio::make_work_guard(workers);
    asio::post(workers, [&] { workers.stop(); });
    BOOST_TEST(workers.join_for(patience));
}

BOOST_FIXTURE_TEST_CASE(cancel_hands_back_the_try_post_tasks_in_order, backlog)
{
    BOOST_REQUIRE(worker->try_post([&] { ran += "second"; }));
    std::vector<task> not_run = worker->cancel();
    BOOST_TEST(ending_of(submitted) == "aborted");
    BOOST_TEST(worker->cancel().empty());
    BOOST_TEST(worker->stats().abandoned == 2U);
    check_accounts(*worker);
    blocked.open();
    worker.reset();
    for (task& handed_back : not_run)
        handed_back();
    BOOST_TEST(ran == "try_post second");
}

BOOST_AUTO_TEST_CASE(cancel_asks_running_tasks_to_stop_and_stop_does_not)
{
    pool workers(2);
    std::array<std::stop_token, 2> tokens;
    const gate blocked;
    const auto keep_token_in = [&](std::stop_token& kept) {
        return [&kept, wait = blocked.task()](std::stop_token stop) {
            kept = std::move(stop);
            wait();
        };
    };
    BOOST_REQUIRE(workers.try_post(keep_token_in(tokens[0])));
    workers.submit(keep_token_in(tokens[1]));
    BOOST_REQUIRE(blocked.await(2));
    workers.stop();
    BOOST_TEST(!(tokens[0].stop_requested() || tokens[1].stop_requested()));
    workers.cancel();
    BOOST_TEST((tokens[0].stop_requested() && tokens[1].stop_requested()));
}

BOOST_AUTO_TEST_CASE(cancel_interrupts_a_task_whose_thread_is_still_starting)
{
    error_log errors;
    const gate factory;
    pool worker({.core_threads = 1,
                 .queue = unbounded(),
                 .interrupt_on_cancel = true,
                 .make_thread = failing_when([wait = factory.task()] { return wait(), false; }),
                 .on_error = errors.handler()});
    const auto until_interrupted = [] {
        eventually([] { return boost::this_thread::interruption_point(), false; });
    };
    std::jthread producer([&] { asio::post(worker, until_interrupted); });
    BOOST_TEST(factory.await(1));
    worker.cancel();
    factory.open();
    producer.join();
    worker.join();
    BOOST_TEST(worker.stats().completed == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_drain_in_time_runs_everything, backlog)
{
    const std::jthread opener([&] {
        eventually([&] { return worker->stats().closed; });
        blocked.open();
    });
    const drain_report report = worker->drain(patience);
    BOOST_TEST(report.finished);
    BOOST_TEST(report.not_run.size() + report.aborted + report.handlers_left == 0U);
    BOOST_TEST(report.still_running == 0U);
    BOOST_TEST(ran == "post try_post submit ");
}

BOOST_FIXTURE_TEST_CASE(a_drain_out_of_time_reports_what_did_not_run_and_what_still_runs, backlog)
{
    const drain_report report = worker->drain(1ms);
    BOOST_TEST(!report.finished);
    BOOST_TEST(report.not_run.size() == 1U);
    BOOST_TEST(report.aborted == 1U);
    BOOST_TEST(report.handlers_left == 1U);
    BOOST_TEST(report.still_running == 1U);
}

BOOST_AUTO_TEST_CASE(a_drain_sees_a_task_that_runs_on_its_caller)
{
    pool worker(one_thread(synchronous(caller_runs)));
    std::jthread caller;
    const gate blocked;
    fill(worker, blocked);
    caller = std::jthread([&] { asio::post(worker, blocked.task()); });
    BOOST_REQUIRE(blocked.await(2));
    check_accounts(worker);
    BOOST_TEST(worker.drain(1ms).still_running == 2U);
}

BOOST_AUTO_TEST_CASE(the_destructor_finishes_queued_tasks_but_does_not_wait_for_timers)
{
    int ran = 0;
    bool timer_released = false;
    {
        pool worker({.core_threads = 1, .queue = unbounded(), .shutdown_grace = duration::max()});
        auto timer = std::make_shared<asio::steady_timer>(worker, 1h);
        timer->async_wait([timer, note = on_destruction([&] { timer_released = true; })](auto) {});
        for (int i = 0; i < 1000; ++i)
            asio::post(worker, [&] { asio::post(worker, [&] { ++ran; }); });
    }
    BOOST_TEST(ran == 1000);
    BOOST_TEST(timer_released);
}

BOOST_AUTO_TEST_CASE(after_its_grace_the_destructor_joins_what_runs_and_reports_the_rest)
{
    error_log errors;
    bool joined = false;
    future<void> queued;
    {
        pool worker({.core_threads = 1,
                     .queue = unbounded(),
                     .shutdown_grace = 1ms,
                     .on_error = errors.handler()});
        worker.submit([&](const std::stop_token& stop) {
            wait_for_stop(stop);
            joined = stop.stop_requested();
        });
        asio::post(worker, nothing);
        BOOST_REQUIRE(worker.try_post(nothing));
        queued = worker.submit(nothing);
    }
    BOOST_TEST(joined);
    BOOST_TEST(ending_of(queued) == "aborted");
    BOOST_TEST(errors.messages() ==
                   std::vector<std::string>{"2 queued tasks were abandoned at shutdown"},
               boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(the_drop_in_form_has_no_grace)
{
    future<void> queued;
    {
        pool worker(1);
        worker.submit(wait_for_stop);
        queued = worker.submit(nothing);
        BOOST_TEST((worker.settings().shutdown_grace == 0s));
    }
    BOOST_TEST(ending_of(queued) == "aborted");
}

BOOST_AUTO_TEST_CASE(by_default_an_exception_is_one_line_on_standard_error_and_the_worker_lives)
{
    const std::string text = standard_error_of([] {
        pool worker({.name = "a\nb", .core_threads = 1, .queue = unbounded()});
        asio::post(worker, [] { throw std::runtime_error("two\nlines"); });
        asio::post(worker, [] { throw 7; });
        worker.join();
    });
    BOOST_TEST(text == "spillway: pool \"a\\x0ab\": two\\x0alines\n"
                       "spillway: pool \"a\\x0ab\": an exception that is not a std::exception\n");
}

BOOST_AUTO_TEST_SUITE_END()
