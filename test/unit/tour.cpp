// SPDX-License-Identifier: BSL-1.0

// The calls that a new user meets first, each once.

#include "support/pools.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <atomic>

BOOST_AUTO_TEST_SUITE(tour)

namespace asio = boost::asio;
using namespace std::chrono_literals;

const spillway::context_slot<std::string> request_id;

std::string current_id()
{
    return request_id.get() ? *request_id.get() : "none";
}

asio::awaitable<std::string> id_after_a_timer()
{
    asio::steady_timer timer(co_await asio::this_coro::executor, 1ms);
    co_await timer.async_wait(asio::use_awaitable);
    co_return current_id();
}

BOOST_AUTO_TEST_CASE(two_hundred_blocked_tasks_give_8_running_100_queued_92_refused)
{
    spillway::pool cpu(
        {.core_threads = 2, .max_threads = 8, .queue = spillway::bounded(100, spillway::reject)});
    const support::gate held;
    int refused = 0;
    for (int i = 0; i < 200; ++i)
        refused += cpu.try_post(held.task()) ? 0 : 1;
    BOOST_REQUIRE(held.await(8));

    const auto stats = cpu.stats();
    BOOST_TEST(refused == 92);
    BOOST_TEST(stats.threads == 8U);
    BOOST_TEST(stats.active == 8U);
    BOOST_TEST(stats.queued == 100U);
    BOOST_TEST(stats.rejected == 92U);
    held.open();
    cpu.join();
    BOOST_TEST(cpu.stats().completed == 108U);
}

BOOST_AUTO_TEST_CASE(a_flood_runs_every_handler)
{
    for (const auto& when_full : {spillway::caller_runs, spillway::wait_for_room}) {
        spillway::pool cpu({.core_threads = 4, .queue = spillway::bounded(200, when_full)});
        std::atomic<int> ran = 0;
        {
            std::vector<std::jthread> producers;
            for (int p = 0; p < 4; ++p) {
                producers.emplace_back([&] {
                    for (int i = 0; i < 25'000; ++i)
                        asio::post(cpu, [&] { ++ran; });
                });
            }
        }
        cpu.join();
        BOOST_TEST(ran == 100'000);
        support::check_accounts(cpu);
    }
}

BOOST_AUTO_TEST_CASE(context_follows_futures_coroutines_and_bound_handlers)
{
    spillway::pool cpu({.queue = spillway::bounded(8, spillway::caller_runs)});
    spillway::pool io(2);

    BOOST_TEST(request_id.with("r-17", [&] { return cpu.submit(current_id); }).get() == "r-17");

    const auto request = [&]() -> asio::awaitable<std::string> {
        std::string seen = co_await cpu.async_submit(current_id, asio::use_awaitable);
        seen += (co_await cpu.async_offer(current_id, asio::use_awaitable)).value();
        seen += co_await cpu.async_spawn(id_after_a_timer(), asio::use_awaitable);
        co_return seen + co_await id_after_a_timer();
    };
    const auto session = [&]() -> asio::awaitable<std::string> {
        const std::string inside = co_await request_id.with("a", request());
        co_return inside + current_id();
    };
    BOOST_TEST(asio::co_spawn(io, session, asio::use_future).get() == "aaaanone");

    request_id.with("b", [&] {
        BOOST_TEST(asio::post(cpu, spillway::bind_context(asio::use_future(current_id))).get() ==
                   "b");
        const auto strand = spillway::bind_context(asio::make_strand(io));
        BOOST_TEST(asio::co_spawn(strand, id_after_a_timer(), asio::use_future).get() == "b");
    });
}

BOOST_AUTO_TEST_CASE(the_error_handler_sees_the_value_that_a_handler_failed_under)
{
    std::string seen;
    spillway::pool cpu(
        {.queue = spillway::unbounded(), .on_error = [&](const auto&) { seen = current_id(); }});
    asio::post(cpu, [] { request_id.with("r-2", [] { throw std::runtime_error("broken"); }); });
    cpu.join();
    BOOST_TEST(seen == "r-2");
}

BOOST_AUTO_TEST_CASE(a_held_pool_runs_its_io_context_until_the_work_is_done)
{
    spillway::pool io(4, spillway::held);
    asio::io_context& base = io;
    asio::steady_timer timer(base, 1ms);
    std::atomic<bool> on_worker = false;
    timer.async_wait([&](auto) { on_worker = io.get_executor().running_in_this_thread(); });
    BOOST_TEST(io.run() == 1U);
    BOOST_TEST(on_worker);
}

BOOST_AUTO_TEST_CASE(a_drain_can_be_started_on_a_worker)
{
    spillway::pool io(2);
    std::promise<bool> finished;
    asio::post(io, [&] {
        io.async_drain(10s, [&](const spillway::drain_report& report) {
            finished.set_value(report.finished);
        });
    });
    BOOST_TEST(finished.get_future().get());
    BOOST_TEST(io.stats().stopped);
}

BOOST_AUTO_TEST_SUITE_END()
