// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "contender.hpp"
#include "dependency.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace overload {

// The JDK's ThreadPoolExecutor, in the process of JdkPool.java. That pool queues, refuses and skips
// the requests. Each of its workers has a Unix socket to a thread here, which calls the dependency
// while the worker waits, so that no dependency is written twice.
class jdk_contender final : public contender
{
public:
    struct setup
    {
        std::size_t threads;
        std::size_t queue;
        std::string class_path;
        std::string socket_path;
    };

    jdk_contender(const setup& given, std::span<request> requests, const dependency& connect)
        : requests_(requests)
    {
        protocol::acceptor acceptor(sockets_, protocol::endpoint(given.socket_path));
        start_java({"java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", given.class_path,
                    "JdkPool", given.socket_path, std::to_string(given.threads),
                    std::to_string(given.queue)});
        acceptor.accept(offers_);
        while (proxies_.size() < given.threads) {
            proxies_.emplace_back([this, connect, worker = acceptor.accept()]() mutable {
                serve_worker(worker, connect);
            });
        }
    }

    // Java ends its tasks and exits when the offers end, and that ends the proxies.
    ~jdk_contender() override
    {
        boost::system::error_code ignored;
        offers_.close(ignored);
        ::waitpid(java_, nullptr, 0);
    }

    void offer(request& asked) override
    {
        const std::chrono::nanoseconds deadline = asked.deadline.time_since_epoch();
        const std::int64_t message[]{&asked - requests_.data(), deadline.count()};
        offered_.fetch_add(1, std::memory_order_release);
        boost::asio::write(offers_, boost::asio::buffer(message));
    }

    std::size_t limit() const override { return proxies_.size(); }

private:
    using protocol = boost::asio::local::stream_protocol;

    void start_java(std::vector<std::string> words)
    {
        std::vector<char*> arguments;
        for (std::string& word : words)
            arguments.push_back(word.data());
        arguments.push_back(nullptr);
        const int error =
            ::posix_spawnp(&java_, "java", nullptr, nullptr, arguments.data(), environ);
        if (error != 0)
            throw std::system_error(error, std::generic_category(), "starting java");
    }

    // Reads a request's number, serves that request, and sends the number back.
    void serve_worker(protocol::socket& worker, const dependency& connect)
    {
        connection call;
        std::size_t number = 0;
        const auto message = boost::asio::buffer(&number, sizeof number);
        boost::system::error_code closed;
        while (boost::asio::read(worker, message, closed) == sizeof number) {
            if (number >= offered_.load(std::memory_order_acquire))
                throw std::out_of_range("Java ran a request that was not offered");
            if (!call)
                call = connect();
            serve(requests_[number], call);
            boost::asio::write(worker, message);
        }
    }

    void serve(request& asked, const connection& call)
    {
        std::stop_source stop;
        boost::asio::steady_timer deadline(timers_, asked.deadline);
        deadline.async_wait([stop](boost::system::error_code cancelled) mutable {
            if (!cancelled)
                stop.request_stop();
        });
        asked.started = true;
        if (call(asked.cost, stop.get_token()))
            asked.answered_at = clock::now();
    }

    std::span<request> requests_;
    std::atomic<std::size_t> offered_ = 0; // Also publishes each request to the proxies.
    pid_t java_ = 0;
    boost::asio::io_context sockets_; // Never run: every operation blocks.
    boost::asio::thread_pool timers_{1};
    protocol::socket offers_{sockets_};
    std::vector<std::jthread> proxies_;
};

} // namespace overload
