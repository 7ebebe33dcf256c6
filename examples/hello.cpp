// SPDX-License-Identifier: BSL-1.0
//
// A first program: one bounded pool, and the four ways to give it work.

#include <spillway/spillway.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>

namespace asio = boost::asio;

int count_rows()
{
    return 42;
}

asio::awaitable<void> handle_request(spillway::pool& db)
{
    const auto rows = co_await db.async_offer(count_rows, asio::use_awaitable);
    if (rows)
        std::cout << "a coroutine got " << *rows << " rows\n";
    else
        std::cout << "try again later: " << rows.error().message() << '\n';
}

int main()
{
    spillway::pool db({
        .name = "db",
        .core_threads = 2,
        .max_threads = 8,
        .queue = spillway::bounded(100, spillway::reject),
    });

    asio::post(db, count_rows);                   // an Asio executor
    const bool taken = db.try_post(count_rows);   // never waits; false when the pool is full
    const int rows = db.submit(count_rows).get(); // a future
    std::cout << "taken: " << taken << ", a future got " << rows << " rows\n";

    spillway::pool io(2, spillway::held); // in place of an io_context and two threads
    asio::co_spawn(io, handle_request(db), asio::detached);
    io.run();

    db.join();
    std::cout << db.stats().completed << " tasks completed\n";
}
