// SPDX-License-Identifier: BSL-1.0

// A hook runs in the context of the task that it is about.

#include "support/awaiting.hpp"
#include "support/scenarios.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/test/unit_test.hpp>

#include <array>

BOOST_AUTO_TEST_SUITE(hook_context)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

struct hooks
{
    auto note()
    {
        return [this](auto&&...) { seen.add(request.get() ? *request.get() : "none"); };
    }

    options noting_refusals(queue_options queue)
    {
        return {.core_threads = 1, .queue = std::move(queue), .on_refusal = note()};
    }

    context_slot<std::string> request;
    transcript seen;
};

BOOST_FIXTURE_TEST_CASE(before_and_after_a_task, hooks)
{
    pool cpu(
        {.core_threads = 1, .queue = unbounded(), .before_task = note(), .after_task = note()});
    request.with("a", [&] { cpu.submit(nothing); });
    request.with("b", [&] { BOOST_TEST(cpu.try_post(nothing)); });
    request.with("c", [&] {
        BOOST_TEST(cpu.try_post([large = std::array<char, 10'000>()] { return large.size(); }));
    });
    request.with("d", [&] { cpu.async_submit(nothing, asio::detached); });
    request.with("e", [&] { asio::post(cpu, bind_context(nothing)); });
    request.with("f", [&] { asio::post(bind_context(cpu.get_executor()), nothing); });
    request.with("g", [&] { asio::post(cpu, nothing); });
    BOOST_TEST(seen.await(14) == "a a b b c c d d e e f f none none");
}

BOOST_FIXTURE_TEST_CASE(for_an_evicted_task_and_not_its_evictor, hooks)
{
    pool cpu(noting_refusals(bounded(1, discard_oldest)));
    const gate blocked;
    occupy(cpu, blocked);
    request.with("a", [&] { cpu.submit(nothing); });
    request.with("b", [&] { BOOST_TEST(cpu.try_post(nothing)); });
    request.with("c", [&] { cpu.submit(nothing); });
    BOOST_TEST(seen.await(2) == "a b");
}

BOOST_FIXTURE_TEST_CASE(for_a_refused_post_that_has_its_own_label, hooks)
{
    options settings = one_thread(synchronous(reject));
    settings.on_refusal = [&](auto) { seen.add(std::string(current_label())); };
    pool cpu(settings);
    const gate blocked;
    occupy(cpu, blocked);
    BOOST_TEST(!cpu.try_post(label("export"), nothing));
    BOOST_TEST(seen.await(1) == "export");
}

BOOST_FIXTURE_TEST_CASE(for_a_task_that_expires, hooks)
{
    options settings = noting_refusals(unbounded());
    settings.max_queue_time = 1ms;
    pool cpu(settings);
    const gate blocked;
    asio::post(cpu, blocked.task());
    request.with("b", [&] { BOOST_TEST(cpu.try_post(nothing)); });
    request.with("a", [&] { cpu.submit(nothing); });
    BOOST_TEST(seen.await(1) == "a");
    blocked.open();
    BOOST_TEST(seen.await(2) == "a b");
}

BOOST_FIXTURE_TEST_CASE(for_a_waiter_that_times_out_or_is_closed_out, hooks)
{
    pool cpu(noting_refusals(synchronous(wait_for_room)));
    const gate blocked;
    occupy(cpu, blocked);
    request.with("a", [&] { cpu.async_offer(wait_for_room_up_to(1ms), nothing, asio::detached); });
    BOOST_TEST(seen.await(1) == "a");
    request.with("b", [&] { cpu.async_offer(nothing, asio::detached); });
    request.with("closer", [&] { cpu.close(); });
    BOOST_TEST(seen.await(2) == "a b");
}

BOOST_FIXTURE_TEST_CASE(for_a_task_that_is_retried_and_given_up, hooks)
{
    pool cpu(noting_refusals(synchronous(retry({.attempts = 1, .first_delay = 1ms}, note()))));
    const gate blocked;
    occupy(cpu, blocked);
    request.with("a", [&] { BOOST_TEST(cpu.try_post(nothing)); });
    BOOST_TEST(seen.await(3) == "a a a");
    request.with("b", [&] { cpu.submit(nothing); });
    BOOST_TEST(seen.await(6) == "a a a b b b");
}

BOOST_FIXTURE_TEST_CASE(for_a_bound_periodic_task_that_fails, hooks)
{
    pool cpu({.core_threads = 1, .queue = unbounded(), .before_task = note(), .on_error = note()});
    const auto fail = [] { throw std::runtime_error("broken"); };
    request.with("a", [&] { schedule_with_fixed_delay(cpu, 1ms, bind_context(fail)); });
    BOOST_TEST(seen.await(2).starts_with("a a"));
}

BOOST_FIXTURE_TEST_CASE(but_termination_is_about_no_task, hooks)
{
    pool cpu({.queue = unbounded(), .on_termination = note()});
    request.with("stopper", [&] { cpu.stop(); });
    BOOST_TEST(seen.await(1) == "none");
}

BOOST_AUTO_TEST_SUITE_END()
