// SPDX-License-Identifier: BSL-1.0

// The code in docs/order.md.

#include "support/awaiting.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/post.hpp>

#include <string>
#include <vector>

BOOST_AUTO_TEST_SUITE(order_page)

namespace asio = boost::asio;

std::string run_export() // stands for a long query
{
    return std::string(spillway::current_tenant()) + ' ' + to_string(spillway::current_priority());
}

asio::awaitable<std::string> export_for(spillway::pool& db, std::string customer)
{
    const spillway::call_options terms{spillway::tenant(customer), spillway::priority::low};
    co_return co_await db.async_submit(terms, run_export, asio::use_awaitable);
}

BOOST_AUTO_TEST_CASE(a_request_has_a_tenant_and_a_priority)
{
    spillway::pool db(1);
    support::run_here([&]() -> asio::awaitable<void> {
        const std::string seen = co_await export_for(db, "shop");
        BOOST_TEST(seen == "shop low");
    });
}

BOOST_AUTO_TEST_CASE(a_health_check_runs_while_bulk_work_is_stuck)
{
    const support::gate stuck;
    const auto ping = [] { return true; };

    spillway::pool db({
        .max_threads = 8,
        .queue = spillway::bounded(64, spillway::reject),
        .reserved_threads = 1,
    });
    while (db.try_post(stuck.task())) {
    }
    const bool is_healthy = db.submit(spillway::priority::high, ping).get();

    BOOST_TEST(is_healthy);
    stuck.open();
}

BOOST_AUTO_TEST_CASE(one_account_at_a_time)
{
    spillway::pool db(4);
    std::vector<int> booked;
    const std::string account = "main";
    const auto deposit = [&] { booked.push_back(10); };
    const auto withdraw = [&] { booked.push_back(-10); };

    auto first = db.submit(spillway::in_order(account), deposit);
    auto second = db.submit(spillway::in_order(account), withdraw); // after the deposit has ended

    second.get();
    BOOST_TEST(booked == (std::vector{10, -10}));
}

BOOST_AUTO_TEST_CASE(a_strand_needs_no_lock)
{
    spillway::pool cpu(4);
    int visits = 0;

    const spillway::strand counter(cpu);
    for (int i = 0; i < 1000; ++i)
        asio::post(counter, [&] { ++visits; });

    cpu.join();
    BOOST_TEST(visits == 1000);
}

BOOST_AUTO_TEST_SUITE_END()
