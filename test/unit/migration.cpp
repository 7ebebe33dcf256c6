// SPDX-License-Identifier: BSL-1.0

// The snippets of docs/migrating-from-asio.md and docs/migrating-from-java.md.

#include <spillway/future.hpp>
#include <spillway/pool.hpp>

#include <boost/asio.hpp>
#include <boost/test/unit_test.hpp>

#include <atomic>
#include <thread>
#include <vector>

BOOST_AUTO_TEST_SUITE(migration)

namespace asio = boost::asio;
using namespace std::chrono_literals;

struct program
{
    void start_server(asio::io_context& io) { asio::post(io, job); }
    ~program() { BOOST_TEST(ran == 1); }

    const int threads = 4;
    std::atomic<int> ran = 0;
    const std::function<void()> job = [this] { ++ran; };
};

BOOST_FIXTURE_TEST_CASE(io_context_before, program)
{
    asio::io_context io(threads);
    start_server(io);
    std::vector<std::thread> group(threads);
    for (std::thread& thread : group)
        thread = std::thread([&io] { io.run(); });
    for (std::thread& thread : group)
        thread.join();
}

BOOST_FIXTURE_TEST_CASE(io_context_after, program)
{
    spillway::pool io(threads, spillway::held);
    start_server(io);
    io.run();
}

BOOST_FIXTURE_TEST_CASE(io_context_with_options, program)
{
    spillway::pool io({.name = "io",
                       .core_threads = 4,
                       .max_threads = 16,
                       .queue = spillway::bounded(1000, spillway::wait_for_room)},
                      spillway::held);
    start_server(io);
    io.run();
}

BOOST_FIXTURE_TEST_CASE(thread_pool_before, program)
{
    asio::thread_pool workers(4);
    asio::post(workers, job);
    workers.join();
}

BOOST_FIXTURE_TEST_CASE(thread_pool_after, program)
{
    spillway::pool workers(4);
    asio::post(workers, job);
    workers.join();
}

BOOST_FIXTURE_TEST_CASE(members_that_name_the_executor, program)
{
    spillway::pool io(1, spillway::held);
    asio::strand<spillway::pool::executor_type> strand(io.get_executor());
    asio::strand<asio::io_context::executor_type> unchanged(io.io_context::get_executor());
    asio::post(strand, [&] { asio::post(unchanged, job); });
    io.run();
}

BOOST_AUTO_TEST_CASE(thread_pool_executor)
{
    const auto render = [] { return 42; };
    spillway::pool cpu({
        .name = "cpu",
        .core_threads = 2,
        .max_threads = 8,
        .keep_alive = 30s,
        .queue = spillway::bounded(100, spillway::caller_runs),
    });
    const auto page = cpu.submit(render).get();
    cpu.close();
    const bool terminated = cpu.join_for(20s);
    BOOST_TEST(page == 42);
    BOOST_TEST(terminated);
}

BOOST_AUTO_TEST_SUITE_END()
