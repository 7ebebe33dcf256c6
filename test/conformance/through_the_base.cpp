// SPDX-License-Identifier: BSL-1.0

// What a library does that knows only an `io_context&`, and what `run()` throws.

#include "support/groups.hpp"
#include "support/pools.hpp"

#include <boost/asio.hpp>
#include <boost/test/unit_test.hpp>

#include <atomic>
#include <future>

BOOST_AUTO_TEST_SUITE(conforming_base)

namespace asio = boost::asio;
using namespace std::chrono_literals;

bool arrives(const std::future<void>& result)
{
    return result.wait_for(support::patience) == std::future_status::ready;
}

CONFORMANCE_CASE(a_library_may_dispatch_and_wait_in_a_task, like_io_context, make)
{
    for (const bool through_base : {false, true}) {
        for (const std::size_t threads : {1, 2}) {
            const auto context = make(threads);
            asio::io_context& base = *context;
            bool is_inside = false, was_answered = false;
            asio::post(*context, [&] {
                is_inside = base.get_executor().running_in_this_thread();
                was_answered = arrives(asio::dispatch(base, asio::use_future));
            });
            through_base ? base.run() : context->run();
            BOOST_TEST(is_inside);
            BOOST_TEST(was_answered);
            BOOST_TEST(!base.get_executor().running_in_this_thread());
        }
    }
}

CONFORMANCE_CASE(a_deferred_handler_does_not_wait_behind_a_task_that_blocks, like_io_context, start)
{
    const auto subject = start(2);
    auto& context = *subject.context;
    asio::io_context& base = context;
    for (int round = 0; round < 20; ++round) {
        // With the other thread held, the task that defers and the one that blocks share a thread.
        const support::gate other, all_posted;
        asio::post(context, other.task());
        BOOST_REQUIRE(other.await(1));
        asio::post(context, all_posted.task());
        std::future<void> deferred;
        std::promise<bool> has_run;
        asio::post(context, [&] { deferred = asio::defer(base, asio::use_future); });
        asio::post(context, [&] {
            other.open();
            has_run.set_value(arrives(deferred));
        });
        all_posted.open();
        BOOST_REQUIRE(has_run.get_future().get());
    }
}

CONFORMANCE_CASE(the_limited_calls_return_beside_an_endless_chain, like_io_context, make)
{
    for (const std::size_t threads : {1, 3}) {
        std::atomic<int> ran = 0;
        std::function<void()> chain;
        const auto context = make(threads);
        asio::io_context& base = *context;
        chain = [&, &target = *context] {
            ++ran;
            asio::post(target, [&] { chain(); });
        };
        chain();
        base.poll_one();
        base.run_one();
        while (ran < 10)
            base.run_for(15ms);
        base.run_one_for(1ms);
        base.run_until(std::chrono::steady_clock::now() + 1ms);
        BOOST_TEST(!base.stopped());
    }
}

CONFORMANCE_CASE(the_limited_calls_return_while_an_operation_is_pending, like_io_context, make)
{
    for (const std::size_t threads : {1, 3}) {
        const auto context = make(threads);
        asio::io_context& base = *context;
        asio::steady_timer timer(*context, 1h);
        timer.async_wait([](auto) {});
        base.poll();
        base.run_for(15ms);
        base.poll();
        BOOST_TEST(timer.cancel() == 1U);
        base.run();
        BOOST_TEST(base.stopped());
    }
}

CONFORMANCE_CASE(run_for_leaves_a_backlog_when_its_time_is_up, like_io_context, make)
{
    for (const std::size_t threads : {1, 3}) {
        std::atomic<int> ran_here = 0, ran = 0;
        std::atomic<bool> is_slow = true;
        const auto context = make(threads);
        asio::io_context& base = *context;
        for (int i = 0; i < 500; ++i) {
            asio::post(*context, [&, caller = std::this_thread::get_id()] {
                ++ran;
                ran_here += std::this_thread::get_id() == caller ? 1 : 0;
                if (is_slow)
                    std::this_thread::sleep_for(2ms);
            });
        }
        base.run_for(20ms);
        BOOST_TEST(ran_here <= 11); // a slow machine runs fewer
        is_slow = false;
        base.run();
        BOOST_TEST(ran == 500);
    }
}

CONFORMANCE_CASE(run_one_runs_at_most_one_handler_and_poll_the_rest, like_io_context, make)
{
    int ran = 0;
    const auto context = make(1);
    asio::io_context& base = *context;
    for (int i = 0; i < 20; ++i)
        asio::post(*context, [&] { ++ran; });
    for (int calls = 1; calls <= 10; ++calls) {
        const int before = ran;
        BOOST_TEST((calls % 2 == 0 ? base.run_one() : base.poll_one()) == 1U);
        BOOST_TEST(ran - before <= 1);
    }
    base.poll();
    BOOST_TEST(ran == 20);
}

using throwing_from_run = std::tuple<support::io_context_group, support::held_pool>;

BOOST_AUTO_TEST_CASE_TEMPLATE(an_exception_leaves_run_which_may_be_called_again, Subject,
                              throwing_from_run)
{
    for (const bool through_base : {false, true}) {
        std::string story;
        const auto context = Subject::make(1);
        asio::io_context& base = *context;
        const auto thrower = [&](char name) {
            return [&story, name](auto...) {
                story += name;
                throw std::runtime_error("failed");
            };
        };
        asio::steady_timer timer(*context, 1h);
        timer.async_wait(thrower('d'));
        asio::post(*context, thrower('a'));
        asio::post(base, thrower('b'));
        asio::post(asio::make_strand(*context), thrower('c'));
        asio::post(*context, [&] { timer.cancel(); });
        for (bool has_returned = false; !has_returned;) {
            try {
                through_base ? base.run() : context->run();
                has_returned = true;
            } catch (const std::runtime_error&) {
                story += '!';
            }
        }
        BOOST_TEST(story == "a!b!c!d!");
        BOOST_TEST(context->stopped());
    }
}

BOOST_AUTO_TEST_SUITE_END()
