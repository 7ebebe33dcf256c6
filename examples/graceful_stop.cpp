// SPDX-License-Identifier: BSL-1.0

// A server that finishes the requests it has accepted when SIGTERM comes.
//
//     graceful_stop [GRACE_MS]
//
// It listens on a free loopback port, greets each connection, and answers it after a slow query.

#include <spillway/async.hpp>
#include <spillway/graceful_stop.hpp>
#include <spillway/monitor.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>

#include <iostream>
#include <thread>

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::literals;

namespace {

void slow_query()
{
    std::this_thread::sleep_for(200ms);
}

asio::awaitable<void> answer(tcp::socket client, spillway::pool& db)
{
    co_await asio::async_write(client, asio::buffer("accepted\n"sv), asio::use_awaitable);
    const auto result = co_await db.async_offer(&slow_query, asio::use_awaitable);
    const std::string_view reply = result ? "done\n" : "refused\n";
    co_await asio::async_write(client, asio::buffer(reply), asio::use_awaitable);
}

asio::awaitable<void> serve(tcp::acceptor& acceptor, spillway::pool& io, spillway::pool& db)
{
    while (acceptor.is_open()) {
        tcp::socket client(io);
        const auto [error] =
            co_await acceptor.async_accept(client, asio::as_tuple(asio::use_awaitable));
        if (!error)
            asio::co_spawn(io, answer(std::move(client), db), asio::detached);
    }
}

} // namespace

int main(int argc, char** argv)
{
    std::chrono::milliseconds grace = 25s;
    try {
        if (argc > 1)
            grace = std::chrono::milliseconds(std::max(std::stoi(argv[1]), 0));
    } catch (const std::logic_error&) {
        std::cerr << "usage: graceful_stop [GRACE_MS]\n";
        return 2;
    }

    spillway::pool io({.name = "io", .core_threads = 2, .queue = spillway::unbounded()});
    spillway::pool db({
        .name = "db",
        .core_threads = 1,
        .queue = spillway::bounded(100, spillway::wait_for_room),
    });
    const spillway::monitor watch({.status_interval = 10s, .thresholds = {.stuck_task = 5s}});

    tcp::acceptor acceptor(asio::make_strand(io), {asio::ip::address_v4::loopback(), 0});
    const unsigned short port = acceptor.local_endpoint().port();
    asio::co_spawn(acceptor.get_executor(), serve(acceptor, io, db), asio::detached);

    spillway::graceful_stop stop({
        .on_stop = [&] { asio::post(acceptor.get_executor(), [&] { acceptor.close(); }); },
        .pools = {io, db}, // db stays open until every request on io has its answer
        .grace = grace,
    });
    std::cout << "listening on port " << port << std::endl;

    const spillway::stop_report& report = stop.wait();
    for (const spillway::stopped_pool& pool : report.pools)
        std::cout << pool.summary() << '\n';
    return report.finished() ? 0 : 1;
}
