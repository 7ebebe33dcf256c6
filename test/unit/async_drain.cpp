// SPDX-License-Identifier: BSL-1.0

#include "support/awaiting.hpp"
#include "support/child_process.hpp"
#include "support/scenarios.hpp"

#include <spillway/future.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/thread/thread_only.hpp>

#include <csignal>

BOOST_AUTO_TEST_SUITE(async_drain)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using spillway::drain_report;
using support::transcript;

BOOST_AUTO_TEST_CASE(a_signals_handler_drains_the_pool_that_it_runs_on)
{
    transcript log;
    {
        spillway::pool io(1, spillway::held);
        asio::signal_set signals(io, SIGUSR1);
        signals.async_wait([&](boost::system::error_code, int) {
            io.submit(log.task("admitted"));
            io.async_drain(support::patience, [&](const drain_report& report) {
                log.add(report.finished ? "drained" : "cut_short");
            });
            log.add(io.try_post(log.task("late")) ? "open" : "closed");
        });
        BOOST_REQUIRE(std::raise(SIGUSR1) == 0);
        io.run();
    }
    BOOST_TEST(log.await() == "closed admitted drained");
}

asio::awaitable<void> drain_after_a_coroutine(spillway::pool& cpu, transcript& log)
{
    cpu.async_spawn(support::sleep_for(5ms), log.handler());
    const drain_report report = co_await cpu.async_drain(support::patience, asio::use_awaitable);
    log.add(report.finished ? "drained" : "cut_short");
}

BOOST_AUTO_TEST_CASE(a_coroutine_drains_its_own_pool_or_another)
{
    for (const std::string where : {"same pool", "strand", "io_context&", "strand of io_context&",
                                    "another pool", "async_spawn"}) {
        BOOST_TEST_INFO_SCOPE(where);
        transcript log;
        spillway::pool other(1);
        spillway::pool cpu(2);
        asio::any_io_executor executor = (where == "another pool" ? other : cpu).get_executor();
        if (where.ends_with("io_context&"))
            executor = cpu.io_context::get_executor();
        if (where.starts_with("strand"))
            executor = asio::make_strand(executor);
        if (where == "async_spawn")
            cpu.async_spawn(drain_after_a_coroutine(cpu, log), log.handler());
        else
            asio::co_spawn(executor, drain_after_a_coroutine(cpu, log), log.handler());
        BOOST_TEST(log.await(3) == "ok drained ok");
        BOOST_TEST(cpu.stats().stopped);
    }
}

BOOST_AUTO_TEST_CASE(a_drain_that_runs_out_of_time_reports_what_is_left)
{
    transcript log;
    spillway::pool cpu(1);
    const support::gate held;
    support::occupy(cpu, held);
    BOOST_REQUIRE(cpu.try_post(log.task("handed_back")));
    cpu.async_submit(log.task("ran"), log.handler());
    drain_report report = cpu.async_drain(1ms, asio::use_future).get();
    BOOST_TEST(!report.finished);
    BOOST_TEST(report.still_running == 1U);
    BOOST_TEST(report.aborted == 1U);
    BOOST_REQUIRE(report.not_run.size() == 1U);
    report.not_run[0]();
    BOOST_TEST(log.await() == "aborted handed_back");
}

BOOST_AUTO_TEST_CASE(a_drains_handler_may_destroy_the_pool)
{
    transcript log;
    auto cpu = std::make_unique<spillway::pool>(1);
    const support::gate held;
    support::occupy(*cpu, held);
    cpu->async_drain(support::patience, [&](const drain_report&) {
        cpu.reset();
        log.add("destroyed");
    });
    held.open();
    BOOST_TEST(log.await(1) == "destroyed");
}

/// A handler that adds what the report says.
auto describe_to(transcript& log)
{
    return [&log](const drain_report& report) {
        log.add("not_run=" + std::to_string(report.not_run.size()) + ",aborted=" +
                std::to_string(report.aborted) + ",left=" + std::to_string(report.handlers_left) +
                ",running=" + std::to_string(report.still_running));
    };
}

/// Occupies a worker until the pool cancels its tasks, and then until `held` opens.
void outlast_the_grace(spillway::pool& target, transcript& log, const support::gate& held)
{
    const support::gate started;
    started.open();
    BOOST_REQUIRE(target.try_post(
        [&log, start = started.task(), hold = held.task()](const std::stop_token& stop) {
            start();
            support::wait_for_stop(stop);
            hold();
            log.add("returned");
        }));
    BOOST_REQUIRE(started.await(1));
}

/// Holds one worker in the strand that it returns and the other in a task, and queues a third.
auto occupy_both_workers(spillway::pool& target, transcript& log, const support::gate& in_strand,
                         const support::gate& in_task)
{
    auto strand = asio::make_strand(target);
    asio::post(strand, in_strand.task());
    BOOST_REQUIRE(in_strand.await(1));
    outlast_the_grace(target, log, in_task);
    BOOST_REQUIRE(target.try_post(log.task("too_late")));
    return strand;
}

BOOST_AUTO_TEST_CASE(a_caller_on_a_busy_strand_resumes_in_its_turn)
{
    transcript log;
    spillway::pool cpu(2);
    const support::gate in_strand, in_task;
    const auto strand = occupy_both_workers(cpu, log, in_strand, in_task);
    cpu.async_submit(log.task("too_late"), log.handler());
    asio::post(strand, log.task("earlier"));
    cpu.async_drain(1ms, asio::bind_executor(strand, [&](const drain_report& report) {
                        log.add(strand.running_in_this_thread() ? "in_strand" : "outside");
                        describe_to(log)(report);
                    }));
    BOOST_REQUIRE(in_task.await(1));
    BOOST_TEST(log.await(1) == "aborted");
    in_strand.open();
    BOOST_TEST(log.await(4) == "aborted earlier in_strand not_run=1,aborted=1,left=0,running=1");
    BOOST_TEST(cpu.stopped());
}

BOOST_AUTO_TEST_CASE(a_caller_on_an_idle_strand_does_not_wait_for_a_worker)
{
    transcript log;
    spillway::pool cpu(2);
    const support::gate held;
    outlast_the_grace(cpu, log, held);
    outlast_the_grace(cpu, log, held);
    asio::post(cpu, log.task("too_late"));
    cpu.async_drain(1ms, asio::bind_executor(asio::make_strand(cpu), describe_to(log)));
    BOOST_TEST(log.await(1) == "not_run=0,aborted=0,left=1,running=2");
    held.open();
    cpu.join();
    cpu.restart();
    BOOST_TEST(log.await(4).ends_with("returned returned too_late"));
}

BOOST_AUTO_TEST_CASE(a_caller_on_a_pool_of_one_thread_waits_for_the_worker)
{
    transcript log;
    spillway::pool io(1);
    const support::gate held;
    outlast_the_grace(io, log, held);
    io.async_drain(1ms, asio::bind_executor(io, [&](const drain_report&) { log.add("resumed"); }));
    BOOST_REQUIRE(held.await(1));
    BOOST_TEST(!io.join_for(20ms));
    held.open();
    io.join();
    BOOST_TEST(log.await() == "returned resumed");
}

BOOST_AUTO_TEST_CASE(join_waits_for_a_caller_that_is_on_the_pool)
{
    spillway::pool io(2);
    const support::gate held;
    io.async_drain(1ms, asio::bind_executor(io, [hold = held.task()](auto) { hold(); }));
    BOOST_REQUIRE(held.await(1));
    BOOST_TEST(!io.join_for(20ms));
    held.open();
    BOOST_TEST(io.join_for(support::patience));
}

BOOST_AUTO_TEST_CASE(a_caller_that_a_stop_overtakes_resumes_after_a_restart_or_is_reported)
{
    for (const bool restarts : {true, false}) {
        transcript log, errors;
        {
            spillway::pool cpu({.core_threads = 2,
                                .queue = spillway::unbounded(),
                                .on_error = [&](const auto&) { errors.add("abandoned"); }});
            const support::gate in_strand, in_task;
            const auto strand = occupy_both_workers(cpu, log, in_strand, in_task);
            cpu.async_drain(1ms, asio::bind_executor(strand, describe_to(log)));
            BOOST_REQUIRE(in_task.await(1));
            cpu.stop();
            in_strand.open();
            in_task.open();
            if (restarts) {
                cpu.restart();
                BOOST_TEST(log.await(2).starts_with("returned not_run=1,"));
                BOOST_TEST(!cpu.stopped());
            }
        }
        BOOST_TEST(errors.await() == (restarts ? "" : "abandoned"));
    }
}

BOOST_AUTO_TEST_CASE(a_cancel_gets_the_tasks_that_a_waiting_caller_would_have)
{
    transcript log;
    spillway::pool cpu(
        {.core_threads = 2, .queue = spillway::unbounded(), .on_error = [](const auto&) {}});
    const support::gate in_strand, in_task;
    const auto strand = occupy_both_workers(cpu, log, in_strand, in_task);
    cpu.async_drain(1ms, asio::bind_executor(strand, describe_to(log)));
    BOOST_REQUIRE(in_task.await(1));
    BOOST_TEST(cpu.cancel().size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_stop_callback_does_not_dispatch_beside_the_only_worker)
{
    transcript log;
    spillway::pool io(1);
    const support::gate held;
    BOOST_REQUIRE(io.try_post([&, hold = held.task()](const std::stop_token& stop) {
        const std::stop_callback on_stop(stop, [&] {
            asio::dispatch(io, log.task("dispatched"));
            log.add("told");
        });
        hold();
    }));
    BOOST_REQUIRE(held.await(1));
    io.async_drain(1ms, asio::bind_executor(io, [&](const drain_report&) { log.add("resumed"); }));
    BOOST_TEST(log.await(1) == "told");
    held.open();
    io.join();
    io.restart();
    BOOST_TEST(log.await(3) == "told resumed dispatched");
}

BOOST_AUTO_TEST_CASE(join_and_restart_wait_for_a_caller_whose_grace_a_stop_cuts_short)
{
    for (int round = 0; round < 50; ++round) {
        transcript log;
        spillway::pool io(1);
        const support::gate held;
        support::occupy(io, held);
        io.async_drain(1h, asio::bind_executor(io, [&](auto) { log.add("resumed"); }));
        io.stop();
        held.open();
        if (round % 2 == 0)
            io.join();
        else
            io.restart();
        BOOST_TEST(log.await() == "resumed");
        BOOST_TEST(io.stopped() == (round % 2 == 0));
    }
}

BOOST_AUTO_TEST_CASE(the_caller_is_not_interrupted_with_the_tasks)
{
    transcript log;
    spillway::pool io(
        {.core_threads = 1, .queue = spillway::unbounded(), .interrupt_on_cancel = true});
    io.async_drain(1ms, asio::bind_executor(io.io_context::get_executor(), [&](auto) {
                       log.add(boost::this_thread::interruption_requested() ? "pending" : "none");
                   }));
    BOOST_TEST(log.await(1) == "none");
}

BOOST_AUTO_TEST_CASE(the_caller_may_call_exit_and_so_destroy_a_static_pool)
{
    const std::string text = support::standard_error_of([] {
        // It runs after the pool's destructor, and before the test framework's.
        BOOST_REQUIRE(std::atexit([] {
                          std::fputs("destroyed", stderr);
                          std::_Exit(0);
                      }) == 0);
        static spillway::pool io(2, spillway::held);
        const auto leave = [](const drain_report&) {
            std::exit(0); // NOLINT(concurrency-mt-unsafe)
        };
        asio::post(io, [&] { io.async_drain(1h, asio::bind_executor(io, leave)); });
        io.run();
        std::fputs("run returned", stderr);
    });
    BOOST_TEST(text == "destroyed");
}

BOOST_AUTO_TEST_CASE(an_idle_worker_resumes_the_caller_if_no_thread_can_be_started)
{
    transcript log;
    std::atomic<int> starts = 0;
    spillway::pool io({.core_threads = 2,
                       .queue = spillway::unbounded(),
                       .prestart = true,
                       .make_thread = support::failing_when([&] { return ++starts > 2; }),
                       .on_error = [](const std::exception_ptr&) {}});
    io.async_drain(1h, asio::bind_executor(io, [&](auto) { log.add("drained"); }));
    BOOST_TEST(log.await(1) == "drained");
}

BOOST_AUTO_TEST_SUITE_END()
