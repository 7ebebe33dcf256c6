// SPDX-License-Identifier: BSL-1.0
//
// A user's program: serves one request on loopback, with the work done on a second pool.

#include <spillway/spillway.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <iostream>
#include <string>

namespace asio = boost::asio;
using asio::ip::tcp;

asio::awaitable<void> serve_one(tcp::acceptor& acceptor, spillway::pool& cpu)
{
    auto socket = co_await acceptor.async_accept(asio::use_awaitable);
    auto render = [&cpu] {
        return std::string(cpu.get_executor().running_in_this_thread() ? "on cpu" : "elsewhere");
    };
    const std::string reply = co_await cpu.async_submit(render, asio::use_awaitable);
    co_await asio::async_write(socket, asio::buffer(reply), asio::use_awaitable);
}

int main()
{
    spillway::pool cpu({.name = "cpu", .queue = spillway::bounded(8, spillway::reject)});
    spillway::pool io(1);
    tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
    const auto address = acceptor.local_endpoint();
    auto served = asio::co_spawn(io, serve_one(acceptor, cpu), asio::use_future);

    asio::io_context client_context;
    tcp::socket client(client_context);
    client.connect(address);
    std::string reply;
    boost::system::error_code end;
    asio::read(client, asio::dynamic_buffer(reply), end);
    served.get();

    std::cout << "Served " << address << ": " << reply << '\n';
    return end == asio::error::eof && reply == "on cpu" ? 0 : 1;
}
