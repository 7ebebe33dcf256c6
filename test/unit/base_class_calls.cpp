// SPDX-License-Identifier: BSL-1.0

// A pool that is run, polled or dispatched to through an `io_context&`.

#include "support/scenarios.hpp"

#include <spillway/context_slot.hpp>
#include <spillway/worker_local.hpp>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>

#include <future>
#include <thread>

BOOST_AUTO_TEST_SUITE(base_class_calls)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(each_exception_from_a_dispatch_in_a_batch_is_reported)
{
    std::atomic<int> errors = 0;
    pool io({.core_threads = 2, .queue = unbounded(), .on_error = [&](const auto&) { ++errors; }},
            held);
    asio::io_context& base = io;
    for (int i = 0; i < 100; ++i)
        asio::post(io, [&] { asio::dispatch(base, [] { throw std::runtime_error("failed"); }); });
    io.run();
    BOOST_TEST(errors == 100);
}

BOOST_AUTO_TEST_CASE(a_handler_on_the_caller_is_treated_as_one_on_a_worker)
{
    int runs = 0;
    pool io({.core_threads = 1, .queue = bounded(2, wait_for_room)}, held);
    worker_local<int> seven(io, [] { return 7; });
    asio::io_context& base = io;
    asio::post(base, [&] {
        BOOST_TEST(io.submit([] { return 1; }).get() == 1);
        BOOST_TEST(seven.get() == 7);
        BOOST_CHECK_THROW(io.join(), std::logic_error);
        for (int i = 0; i < 10; ++i)
            asio::post(io, [&] { ++runs; });
    });
    base.run();
    BOOST_TEST(runs == 10);
}

BOOST_AUTO_TEST_CASE(the_thread_that_polls_does_not_wait_for_room_between_its_polls)
{
    int runs = 0;
    pool io({.core_threads = 1, .queue = bounded(2, wait_for_room)}, held);
    asio::io_context& base = io;
    const auto work = asio::make_work_guard(base);
    base.poll();
    for (int i = 0; i < 10; ++i)
        asio::post(io, [&] { ++runs; });
    base.poll();
    BOOST_TEST(runs == 10);
}

BOOST_AUTO_TEST_CASE(joining_starts_no_worker_beside_the_caller_of_a_pool_of_one)
{
    std::promise<void> started, may_end;
    pool io(1, held);
    io.submit([&] {
        started.set_value();
        may_end.get_future().wait();
    });
    io.submit(nothing);
    std::jthread caller([&] { static_cast<asio::io_context&>(io).run_one(); });
    started.get_future().wait();
    BOOST_TEST(!io.join_for(1ms));
    BOOST_TEST(io.stats().threads_started == 0U);
    may_end.set_value();
    io.join(); // a worker takes over when the caller's thread ends
    BOOST_TEST(io.stats().completed == 2U);
}

BOOST_AUTO_TEST_CASE(a_drain_runs_what_a_caller_has_left)
{
    int runs = 0;
    pool io(1, held);
    for (int i = 0; i < 20; ++i)
        BOOST_TEST(io.try_post([&] { ++runs; }));
    static_cast<asio::io_context&>(io).run_one();
    BOOST_TEST(io.drain(patience).finished);
    BOOST_TEST(runs == 20);
}

BOOST_AUTO_TEST_CASE(poll_does_not_wait_for_a_task_that_is_being_copied)
{
    struct slow_to_copy
    {
        slow_to_copy(std::promise<void>& began, std::promise<void>& may_end)
            : began(began), may_end(may_end)
        {
        }
        slow_to_copy(const slow_to_copy& other) : slow_to_copy(other.began, other.may_end)
        {
            began.set_value();
            may_end.get_future().wait();
        }
        slow_to_copy(slow_to_copy&&) noexcept = default;
        void operator()() const {}

        std::promise<void>&began, &may_end;
    };
    std::promise<void> began, may_end;
    pool io(1, held);
    const std::jthread producer([&] {
        const slow_to_copy task(began, may_end);
        static_cast<void>(io.try_post(task));
    });
    began.get_future().wait();
    static_cast<asio::io_context&>(io).poll();
    may_end.set_value();
    static_cast<asio::io_context&>(io).run();
    BOOST_TEST(io.stats().completed == 1U);
}

BOOST_AUTO_TEST_CASE(a_nested_poll_runs_tasks_in_order_and_without_the_outer_context)
{
    context_slot<int> request;
    std::string order;
    pool io(1, held);
    asio::io_context& base = io;
    asio::post(base, [&] {
        for (const char name : {'A', 'B', 'C'})
            asio::post(io, [&, name] { order += request.get() ? '!' : name; });
        asio::post(base, [&] { order += 'D'; });
        request.with(1, [&] { base.poll(); });
    });
    io.run();
    BOOST_TEST(order == "ABCD");
}

BOOST_AUTO_TEST_SUITE_END()
