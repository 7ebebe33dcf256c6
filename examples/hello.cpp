// SPDX-License-Identifier: BSL-1.0
//
// A first program: a request that calls a self-sizing pool, with a deadline.

#include <spillway/spillway.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace std::chrono_literals;

int count_rows() // stands for a query that blocks
{
    return 42;
}

asio::awaitable<void> handle_request(spillway::pool& db)
{
    const spillway::deadline limit(300ms);
    const auto rows = co_await db.async_offer(limit, count_rows, asio::use_awaitable);
    if (rows)
        std::cout << "got " << *rows << " rows\n";
    else
        std::cout << "try again later: " << rows.error().message() << '\n';
}

int main()
{
    spillway::pool db({
        .name = "db",
        .max_threads = 200,
        .queue = spillway::bounded(50ms, spillway::reject), // refuse rather than wait longer
        .growth = spillway::growth_order::adaptive,         // find the best number of threads
    });
    asio::io_context io;
    asio::co_spawn(io, handle_request(db), asio::detached);
    io.run();
}
