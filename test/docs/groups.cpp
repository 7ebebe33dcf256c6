// SPDX-License-Identifier: BSL-1.0

// The code in docs/groups.md.

#include "support/awaiting.hpp"

#include <spillway/spillway.hpp>

#include <array>
#include <ranges>
#include <sstream>
#include <string>

BOOST_AUTO_TEST_SUITE(groups_page)

namespace asio = boost::asio;

asio::awaitable<std::string> account_page(spillway::pool& db)
{
    std::string user, orders;
    const auto load_user = [&] { user = "Ada"; }; // each stands for a query
    const auto load_orders = [&] { orders = "3 orders"; };

    spillway::task_group group(db);
    co_await group.async_run(load_user, asio::use_awaitable);
    co_await group.async_run(load_orders, asio::use_awaitable);
    co_await group.async_wait(asio::use_awaitable); // throws the first exception
    co_return user + ": " + orders;
}

BOOST_AUTO_TEST_CASE(a_group_from_a_coroutine)
{
    spillway::pool db(2);
    support::run_here([&]() -> asio::awaitable<void> {
        const std::string page = co_await account_page(db);
        BOOST_TEST(page == "Ada: 3 orders");
    });
}

BOOST_AUTO_TEST_CASE(an_ordered_export)
{
    spillway::pool cpu(2);
    const auto rows = std::views::iota(1, 4);
    const auto to_csv = [](int row) { return std::to_string(row) + '\n'; };
    std::ostringstream file;

    const auto write = [&](const std::string& line) { file << line; };
    spillway::transform(cpu, rows, to_csv, write, spillway::window(256));

    BOOST_TEST(file.str() == "1\n2\n3\n");
}

BOOST_AUTO_TEST_CASE(the_first_replica_that_answers)
{
    spillway::pool net(2);
    const std::array replicas{1, 2};
    const auto fetch = [](int replica, const std::stop_token& stop) {
        if (replica == 1)
            support::wait_for_stop(stop);
        return std::to_string(replica);
    };

    const std::optional<std::string> page = spillway::first_success(net, replicas, fetch);

    BOOST_TEST(page.value_or("") == "2");
}

BOOST_AUTO_TEST_SUITE_END()
