// SPDX-License-Identifier: BSL-1.0

// The code in docs/getting-started.md, docs/coroutines.md and docs/context.md.

#include "support/awaiting.hpp"

#include <spillway/spillway.hpp>

#include <string>

BOOST_AUTO_TEST_SUITE(getting_started_pages)

namespace asio = boost::asio;
using namespace std::chrono_literals;

std::string load_orders() // stands for a query that blocks
{
    return "orders of " + std::string(spillway::current_tenant());
}

asio::awaitable<std::string> get_orders(spillway::pool& db)
{
    const auto orders = co_await db.async_offer(load_orders, asio::use_awaitable);
    if (orders)
        co_return "200 " + *orders;
    co_return orders.error() == spillway::errc::deadline_exceeded ? "504" : "503";
}

asio::awaitable<std::string> serve(spillway::pool& db, std::string customer)
{
    const spillway::call_options terms{spillway::deadline(2s), spillway::tenant(customer)};
    try {
        co_return co_await spillway::with(terms, get_orders(db));
    } catch (const spillway::refused&) {
        co_return "504"; // the deadline cancelled the coroutine
    }
}

BOOST_AUTO_TEST_CASE(a_request_is_answered_or_refused)
{
    spillway::pool db(1);
    support::run_here([&]() -> asio::awaitable<void> {
        const std::string answered = co_await serve(db, "shop");
        BOOST_TEST(answered == "200 orders of shop");
        db.close();
        const std::string refused = co_await serve(db, "shop");
        BOOST_TEST(refused == "503");
    });
}

asio::awaitable<std::size_t> checksum(spillway::pool& cpu, std::string upload)
{
    const auto compute = [&upload] { return std::hash<std::string>()(upload); };
    co_return co_await cpu.async_submit(compute, asio::use_awaitable);
}

BOOST_AUTO_TEST_CASE(a_task_refers_to_its_awaiters_frame)
{
    spillway::pool cpu(1);
    support::run_here([&]() -> asio::awaitable<void> {
        const std::size_t sum = co_await checksum(cpu, "photo");
        BOOST_TEST(sum == std::hash<std::string>()("photo"));
    });
}

const spillway::context_slot<std::string> request_id;

std::string log_line()
{
    const std::string* id = request_id.get(); // null outside a request
    return (id ? *id : "none") + ": query started";
}

asio::awaitable<std::string> handle(spillway::pool& db)
{
    co_return co_await db.async_submit(log_line, asio::use_awaitable);
}

asio::awaitable<std::string> handle_with_id(spillway::pool& db)
{
    co_return co_await request_id.with("r-18", handle(db)); // "r-18: query started"
}

BOOST_AUTO_TEST_CASE(an_id_follows_its_request)
{
    spillway::pool db(1);
    support::run_here([&]() -> asio::awaitable<void> {
        const std::string line = co_await handle_with_id(db);
        BOOST_TEST(line == "r-18: query started");
    });
    BOOST_TEST(log_line() == "none: query started");
}

BOOST_AUTO_TEST_SUITE_END()
