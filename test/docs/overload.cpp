// SPDX-License-Identifier: BSL-1.0

// The code in docs/overload.md and docs/deadlines.md.

#include "support/awaiting.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/detached.hpp>

BOOST_AUTO_TEST_SUITE(overload_pages)

namespace asio = boost::asio;
using namespace std::chrono_literals;

using query_type = std::function<std::string(std::stop_token)>;

asio::awaitable<std::string> handle(spillway::pool& db, query_type query)
{
    co_return "200 " + co_await db.async_submit(query, asio::use_awaitable);
}

asio::awaitable<std::string> answer(spillway::pool& db, query_type query)
{
    try {
        co_return co_await spillway::with({spillway::deadline(300ms)}, handle(db, query));
    } catch (const spillway::refused& refusal) {
        co_return refusal.code() == spillway::errc::deadline_exceeded ? "504" : "503";
    }
}

std::string slow_query(const std::stop_token& stop)
{
    support::wait_for_stop(stop);
    throw std::runtime_error("canceling statement");
}

BOOST_AUTO_TEST_CASE(a_request_with_a_deadline)
{
    spillway::pool db({
        .name = "db",
        .max_threads = 200,
        .queue = spillway::bounded(50ms, spillway::reject),
        .growth = spillway::growth_order::adaptive,
    });
    support::run_here([&]() -> asio::awaitable<void> {
        const std::string late = co_await answer(db, slow_query);
        BOOST_TEST(late == "504");
        db.close();
        const std::string refused = co_await answer(db, slow_query);
        BOOST_TEST(refused == "503");
    });
}

BOOST_AUTO_TEST_CASE(one_call_that_does_not_wait_for_its_task)
{
    spillway::pool db(1);
    const support::gate never_answers;
    const auto query = never_answers.task();
    support::run_here([&]() -> asio::awaitable<void> {
        const spillway::call_options impatient(spillway::deadline(100ms), spillway::leave_running);
        auto rows = co_await db.async_offer(impatient, query, asio::use_awaitable);
        BOOST_TEST(support::name_of(rows.error()) == "late");
    });
}

BOOST_AUTO_TEST_CASE(clean_up_inside_a_cancelled_body)
{
    spillway::pool db(1);
    bool is_rolled_back = false;
    const auto roll_back = [&] { is_rolled_back = true; };
    const auto body = [&]() -> asio::awaitable<void> {
        asio::steady_timer work(co_await asio::this_coro::executor, 1h);
        co_await work.async_wait(asio::as_tuple(asio::use_awaitable));

        co_await asio::this_coro::reset_cancellation_state();
        co_await db.async_submit(spillway::no_deadline, roll_back, asio::use_awaitable);
    };
    support::run_here([&] { return spillway::with(spillway::deadline(300ms), body); });
    BOOST_TEST(is_rolled_back);
}

BOOST_AUTO_TEST_SUITE_END()
