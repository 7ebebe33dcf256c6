// SPDX-License-Identifier: BSL-1.0

// A pool in the place of an `io_context`, where it does more than one, or cannot do the same.

#include "support/child_process.hpp"
#include "support/scenarios.hpp"

#include <spillway/worker_local.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>

#include <future>
#include <list>
#include <set>

BOOST_AUTO_TEST_SUITE(drop_in)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

/// What `run()` throws, or "returned".
std::string run_once(pool& io, bool through_base = false)
try {
    through_base ? static_cast<asio::io_context&>(io).run() : io.run();
    return "returned";
} catch (const std::runtime_error& error) {
    return error.what();
}

void fail()
{
    throw std::runtime_error("failed");
}

BOOST_AUTO_TEST_CASE(run_throws_once_the_running_handlers_have_returned_and_holds_the_rest)
{
    for (const bool through_base : {false, true}) {
        BOOST_TEST_INFO_SCOPE("through_base " << through_base);
        std::atomic<bool> has_returned = false, later_ran = false;
        meeting both(2);
        pool io(2, held);
        asio::post(io, [&] {
            both.attend();
            eventually([&] { return io.stats().failed == 1; });
            asio::post(io, [&] { later_ran = true; });
            has_returned = true;
        });
        asio::post(io, [&] {
            both.attend();
            fail();
        });
        BOOST_TEST(run_once(io, through_base) == "failed");
        BOOST_TEST(has_returned);
        BOOST_TEST(!later_ran);
        BOOST_TEST(io.stats().threads == 0U);
        BOOST_TEST(!io.stopped());
        BOOST_TEST(run_once(io, through_base) == "returned");
        BOOST_TEST(later_ran);
    }
}

BOOST_AUTO_TEST_CASE(each_of_several_exceptions_leaves_one_run_before_anything_else_runs)
{
    for (const bool through_base : {false, true}) {
        BOOST_TEST_INFO_SCOPE("through_base " << through_base);
        std::atomic<bool> later_ran = false;
        meeting all(3);
        pool io(3, held);
        for (const char* message : {"a", "b", "c"}) {
            asio::post(io, [&, message] {
                all.attend();
                throw std::runtime_error(message);
            });
        }
        asio::post(io, [&] { later_ran = true; });
        std::set<std::string> thrown;
        for (int i = 0; i < 3; ++i)
            thrown.insert(run_once(io, through_base));
        BOOST_TEST(thrown == (std::set<std::string>{"a", "b", "c"}));
        BOOST_TEST(!later_ran);
        BOOST_TEST(run_once(io, through_base) == "returned");
        BOOST_TEST(later_ran);
    }
}

BOOST_AUTO_TEST_CASE(several_callers_of_run_share_the_exceptions_and_lose_no_handler)
{
    for (int round = 0; round < 12; ++round) {
        const bool through_base = round % 2 == 1;
        BOOST_TEST_INFO_SCOPE("round " << round);
        std::atomic<int> ran = 0, caught = 0;
        pool io(1 + round % 3, held);
        auto guard = asio::make_work_guard(io); // so that none can wait for the end to be thrown
        std::list<asio::steady_timer> timers;
        for (int i = 0; i < 15; ++i) {
            asio::post(io, fail);
            asio::post(io, [&] { ++ran; });
            timers.emplace_back(io, i * 1ms).async_wait([](auto) { fail(); });
            timers.emplace_back(io, i * 1ms).async_wait([&](auto) { ++ran; });
        }
        std::list<std::jthread> callers;
        while (callers.size() < 3) {
            callers.emplace_back([&] {
                // The thrower may be the last to hold the exception, and ThreadSanitizer cannot see
                // that count. So its message is not read.
                for (bool has_returned = false; !has_returned;) {
                    try {
                        through_base ? static_cast<asio::io_context&>(io).run() : io.run();
                        has_returned = true;
                    } catch (const std::runtime_error&) {
                        ++caught;
                    }
                }
            });
        }
        BOOST_TEST(eventually([&] { return caught == 30 && ran == 30; }), caught << ' ' << ran);
        guard.reset();
    }
}

BOOST_AUTO_TEST_CASE(run_throws_although_a_running_handler_waits_for_another)
{
    meeting both(2);
    pool io(2, held);
    asio::post(io, [&] {
        both.attend();
        eventually([&] { return io.stats().failed == 1; });
        std::promise<void> ran;
        asio::post(io, [&] { ran.set_value(); });
        ran.get_future().wait();
    });
    asio::post(io, [&] {
        both.attend();
        fail();
    });
    BOOST_TEST(run_once(io) == "failed");
}

BOOST_AUTO_TEST_CASE(a_join_does_not_release_a_pool_that_is_held_for_an_exception)
{
    meeting both(2), joined(2);
    pool io(2, held);
    const auto work = asio::make_work_guard(io);
    asio::post(io, [&] {
        both.attend();
        joined.attend();
    });
    asio::post(io, [&] {
        both.attend();
        fail();
    });
    const std::jthread joiner([&] {
        eventually([&] { return io.stats().failed == 1; });
        io.join_for(1ms);
        joined.attend();
    });
    BOOST_TEST(run_once(io) == "failed");
}

BOOST_AUTO_TEST_CASE(a_task_that_an_exception_has_delayed_runs_inside_the_io_context)
{
    bool is_inside = false;
    pool io(1, held);
    asio::post(io, [&] {
        asio::post(io, [&] { is_inside = io.io_context::get_executor().running_in_this_thread(); });
        fail();
    });
    BOOST_TEST(run_once(io) == "failed");
    BOOST_TEST(run_once(io) == "returned");
    BOOST_TEST(is_inside);
}

BOOST_AUTO_TEST_CASE(a_stop_is_not_lost_after_a_restart_through_the_base)
{
    pool io(2, held);
    io.run();
    static_cast<asio::io_context&>(io).restart();
    io.stop();
    BOOST_TEST(io.stopped());
}

BOOST_AUTO_TEST_CASE(run_returns_after_a_stop_that_a_restart_follows_at_once)
{
    pool io(2, held);
    const auto work = asio::make_work_guard(io);
    auto running = std::async(std::launch::async, [&] { io.run(); });
    io.submit(nothing).get();
    io.stop();
    io.restart();
    BOOST_TEST((running.wait_for(patience) == std::future_status::ready));
    io.stop();
}

BOOST_AUTO_TEST_CASE(a_pool_whose_last_handler_threw_is_open_after_a_restart)
{
    pool io(2, held);
    for (int round = 0; round < 20; ++round) {
        asio::steady_timer timer(static_cast<asio::io_context&>(io), 1ms);
        timer.async_wait([](auto) { fail(); });
        BOOST_TEST(run_once(io) == "failed");
        io.restart();
        BOOST_REQUIRE(io.try_post(nothing));
    }
}

BOOST_AUTO_TEST_CASE(an_exception_that_no_run_has_thrown_is_reported)
{
    const std::string text = standard_error_of([] {
        meeting both(2);
        pool io(2, held);
        for (int i = 0; i < 2; ++i) {
            asio::post(io, [&] {
                both.attend();
                fail();
            });
        }
        run_once(io);
    });
    BOOST_TEST(mentions(text, "failed"), text);
    BOOST_TEST(!mentions(text, "terminated"), text);
}

BOOST_AUTO_TEST_CASE(a_held_pool_with_options_keeps_on_error)
{
    for (const bool through_base : {false, true}) {
        error_log errors;
        pool io({.core_threads = 2, .queue = unbounded(), .on_error = errors.handler()}, held);
        asio::post(io, fail);
        BOOST_TEST(run_once(io, through_base) == "returned");
        BOOST_TEST(errors.count("failed") == 1U);
    }
}

BOOST_AUTO_TEST_CASE(run_one_takes_one_task_of_a_backlog_from_the_pools_own_calls)
{
    int ran = 0;
    pool io(1, held);
    asio::io_context& base = io;
    for (int i = 0; i < 100; ++i)
        BOOST_REQUIRE(io.try_post([&] { ++ran; }));
    asio::post(io, [&] { BOOST_TEST(ran++ == 100); });
    for (int calls = 1; calls <= 5; ++calls) {
        base.run_one();
        BOOST_TEST(ran <= calls);
    }
    base.run();
    BOOST_TEST(ran == 101);
}

BOOST_AUTO_TEST_CASE(a_thread_that_polls_has_the_hooks_and_values_of_a_worker)
{
    for (const bool thread_ends_first : {false, true}) {
        std::string story;
        std::optional<pool> io(std::in_place,
                               options{.core_threads = 1,
                                       .queue = unbounded(),
                                       .on_thread_start = [&] { story += "start "; },
                                       .on_thread_stop = [&] { story += "stop"; },
                                       .before_task = [&] { story += '<'; },
                                       .after_task = [&](outcome) { story += "> "; }},
                               held);
        const worker_local<std::shared_ptr<void>> value(*io, [&] {
            story += "made";
            return on_destruction([&] { story += "freed "; });
        });
        const auto poll_twice = [&] {
            asio::io_context& base = *io;
            const auto guard = asio::make_work_guard(base);
            for (int i = 0; i < 2; ++i) {
                asio::post(*io, [&] { value.get(); });
                base.poll();
            }
        };
        if (thread_ends_first) {
            std::thread(poll_twice).join();
        } else {
            poll_twice();
            BOOST_TEST(!io->get_executor().running_in_this_thread());
            BOOST_CHECK_THROW(value.get(), std::logic_error);
            io.reset();
        }
        BOOST_TEST(story == "start <made> <> freed stop");
    }
}

BOOST_AUTO_TEST_CASE(a_pool_that_is_destroyed_as_an_io_context_says_so_and_terminates)
{
    const std::string text = standard_error_of([] {
        const std::unique_ptr<asio::io_context> io = std::make_unique<pool>(2);
        asio::steady_timer(*io, 1h).async_wait([](auto) {});
    });
    BOOST_TEST(mentions(text, "unique_ptr<io_context>"), text);
    BOOST_TEST(text.ends_with("terminated"), text);
}

BOOST_AUTO_TEST_CASE(a_shared_pointer_to_the_base_destroys_the_whole_pool)
{
    bool has_ended = false;
    std::shared_ptr<asio::io_context> io = std::make_shared<pool>(
        options{.queue = unbounded(), .on_termination = [&] { has_ended = true; }});
    io.reset();
    BOOST_TEST(has_ended);
}

BOOST_AUTO_TEST_SUITE_END()
