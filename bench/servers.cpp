// SPDX-License-Identifier: BSL-1.0
#include "servers.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <cstdio>
#include <sstream>

namespace bench {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::use_awaitable;
using asio::ip::tcp;

using message = std::array<std::size_t, 8>;
using session = asio::awaitable<void> (*)(tcp::socket);

// A session ends by the exception that the client's hang-up raises.
asio::awaitable<void> http_session(tcp::socket socket)
{
    boost::beast::flat_buffer buffer;
    for (;;) {
        http::request<http::string_body> request;
        co_await http::async_read(socket, buffer, request, use_awaitable);
        http::response<http::string_body> response(http::status::ok, request.version(), "hello\n");
        response.prepare_payload();
        co_await http::async_write(socket, response, use_awaitable);
    }
}

asio::awaitable<void> echo_session(tcp::socket socket)
{
    for (message data{};;) {
        const std::size_t size = co_await socket.async_read_some(asio::buffer(data), use_awaitable);
        co_await asio::async_write(socket, asio::buffer(data, size), use_awaitable);
    }
}

asio::awaitable<void> accept_all(tcp::acceptor acceptor, session serve)
{
    for (;;) {
        tcp::socket socket = co_await acceptor.async_accept(use_awaitable);
        socket.set_option(tcp::no_delay(true));
        asio::co_spawn(acceptor.get_executor(), serve(std::move(socket)), asio::detached);
    }
}

// The server lasts until its pool is stopped.
tcp::endpoint start_server(const asio::any_io_executor& executor, session serve)
{
    tcp::acceptor acceptor(executor, {asio::ip::address_v4::loopback(), 0});
    tcp::endpoint endpoint = acceptor.local_endpoint();
    asio::co_spawn(executor, accept_all(std::move(acceptor), serve), asio::detached);
    return endpoint;
}

void load_with_wrk(const settings& s, const tcp::endpoint& server)
{
    // wrk takes only whole seconds, but reports as usual when it is interrupted.
    std::ostringstream command;
    command << "timeout --foreground --signal=INT " << s.time_box() / 1s
            << " wrk --threads 1 --duration 1h --script bench/wrk.lua --connections " << s.producers
            << " http://" << server << "/ | tail -n 1";
    const nanoseconds cpu_before = cpu_time();
    FILE* wrk = popen(command.str().c_str(), "r"); // NOLINT(cert-env33-c): only numbers go in
    require(wrk != nullptr, "cannot start wrk");
    std::array<char, 256> line{};
    const bool answered = std::fgets(line.data(), line.size(), wrk) != nullptr;
    pclose(wrk);

    std::size_t requests = 0;
    std::size_t errors = 0;
    double duration_us = 0;
    double p99_us = 0;
    std::istringstream(line.data()) >> requests >> errors >> duration_us >> p99_us;
    require(answered && requests > 0 && errors == 0, std::string("wrk failed: ") + line.data());
    report_per(requests, "time", duration_us * 1us);
    report_per(requests, "cpu", cpu_time() - cpu_before);
    report("p99", p99_us * 1000);
}

asio::awaitable<void> echo_client(tcp::socket socket, clock::time_point end,
                                  std::vector<nanoseconds>* samples)
{
    for (auto start = clock::now(); start < end; start = clock::now()) {
        message sent{};
        message received{};
        sent.fill(samples->size());
        asio::write(socket, asio::buffer(sent));
        co_await asio::async_read(socket, asio::buffer(received), use_awaitable);
        if (received != sent)
            throw std::runtime_error("the echo differs from the message");
        samples->emplace_back(clock::now() - start);
    }
}

void load_with_echo_clients(const settings& s, const tcp::endpoint& server)
{
    asio::io_context home(1);
    std::vector<nanoseconds> samples;
    std::vector<std::future<void>> clients;
    const auto end = clock::now() + std::chrono::milliseconds(s.ms);
    for (std::size_t i = 0; i < s.producers; ++i) {
        tcp::socket socket(home);
        socket.connect(server);
        socket.set_option(tcp::no_delay(true));
        clients.push_back(
            asio::co_spawn(home, echo_client(std::move(socket), end, &samples), asio::use_future));
    }
    const nanoseconds cpu_before = cpu_time_of_other_threads();
    const nanoseconds elapsed = timed([&] { home.run(); });
    for (std::future<void>& client : clients)
        client.get();
    report_per(samples.size(), "time", elapsed);
    report_per(samples.size(), "cpu", cpu_time_of_other_threads() - cpu_before);
    report_percentiles(std::move(samples));
}

} // namespace

bool run_server(const settings& s, const asio::any_io_executor& executor)
{
    if (s.workload == "http")
        load_with_wrk(s, start_server(executor, http_session));
    else if (s.workload == "echo")
        load_with_echo_clients(s, start_server(executor, echo_session));
    else
        return false;
    return true;
}

} // namespace bench
