// SPDX-License-Identifier: BSL-1.0

// The active span and the baggage follow a request.

#include "opentelemetry/tracing.hpp"

#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/spawn.hpp>

#include <set>

BOOST_FIXTURE_TEST_SUITE(span_propagation, support::tracing)

using namespace spillway;
using namespace support;
using namespace asio::experimental::awaitable_operators;

BOOST_AUTO_TEST_CASE(a_scope_reaches_tasks_and_bound_handlers_and_outlives_them)
{
    pool cpu(one_thread(unbounded()), held);
    {
        const Scope scope(start("request"));
        cpu.submit([this] { mark("submitted"); });
        BOOST_TEST(cpu.try_post([this] { mark("posted"); }));
        asio::post(cpu, bind_context(marker("bound")));
        asio::post(cpu, marker("unbound"));
    }
    mark("after");
    cpu.run();
    BOOST_TEST(forest() == "after request(bound posted submitted) unbound");
}

BOOST_AUTO_TEST_CASE(scopes_and_with_span_nest_either_way)
{
    {
        const Scope outer(start("a"));
        const int result = under("b", [&] {
            {
                const Scope inner(start("c"));
                under("d", [&] { mark("in-d"); });
                mark("in-c");
            }
            mark("in-b");
            return 7;
        });
        BOOST_TEST(result == 7);
        BOOST_CHECK_THROW(under("e", [] { throw std::runtime_error("e"); }), std::runtime_error);
        mark("in-a");
    }
    BOOST_TEST(forest() == "a(b(c(d(in-d) in-c) in-b) e in-a)");
}

BOOST_AUTO_TEST_CASE(baggage_is_the_awaiters_and_reaches_tasks)
{
    pool cpu(traced(one_thread(unbounded()), tracer));
    const auto ask = [&]() -> asio::awaitable<std::string> {
        co_await suspend();
        co_return co_await cpu.async_submit(current_user, asio::use_awaitable);
    };
    run_here([&]() -> asio::awaitable<void> {
        auto request = with_trace_context(with_user("ada"), under("request", ask));
        const std::string user = co_await std::move(request);
        BOOST_TEST(user == "ada");
        BOOST_TEST(current_user() == "nobody");
    });
    const auto token = RuntimeContext::Attach(with_user("bob"));
    BOOST_TEST(cpu.submit(current_user).get() == "bob");
    BOOST_TEST(with_trace_context({}, current_user) == "nobody");
}

BOOST_AUTO_TEST_CASE(a_channel_does_not_pass_on_the_senders_span)
{
    asio::io_context io;
    asio::experimental::concurrent_channel<void(boost::system::error_code)> channel(io);
    const auto receive = [&]() -> asio::awaitable<void> {
        co_await channel.async_receive(asio::use_awaitable);
        mark("received");
    };
    const auto send = [&]() -> asio::awaitable<void> {
        const Scope scope(start("sending"));
        co_await channel.async_send({}, asio::use_awaitable);
    };
    asio::co_spawn(io, under("a", receive), asio::detached);
    asio::co_spawn(io, under("b", send), asio::detached);
    io.run();
    BOOST_TEST(forest() == "a(received) b(sending)");
}

BOOST_AUTO_TEST_CASE(with_span_stays_with_a_stackful_coroutine)
{
    asio::io_context io;
    for (const std::string name : {"a", "b"}) {
        const auto body = [&, name](const asio::yield_context& yield) {
            under(name, [&] {
                const Scope scope(start("scope"));
                asio::post(io, yield);
                mark(name);
            });
        };
        asio::spawn(io, body, asio::detached);
    }
    asio::post(io, marker("other"));
    io.run();
    BOOST_TEST(forest() == "a(scope(a)) b(scope(b)) other");
}

struct service : tracing
{
    static constexpr int requests = 1000;

    static options threads(std::size_t count)
    {
        return {.core_threads = count, .queue = unbounded()};
    }

    // Each name says whose span it is, so that two requests cannot swap theirs unnoticed.
    static std::string own(const char* name) { return name + current_user(); }

    asio::awaitable<void> branch()
    {
        co_await sleep_for(std::chrono::microseconds(1));
        const auto query = [this] { mark(own("query")); };
        co_await db.async_submit(label("task"), query, asio::use_awaitable);
        const Scope held(start(own("held")));
        co_await suspend();
    }

    asio::awaitable<void> finish()
    {
        co_await suspend();
        mark(own("end"));
    }

    asio::awaitable<void> handle()
    {
        auto left = under(own("left"), branch());
        auto right = under(own("right"), branch());
        co_await (std::move(left) && std::move(right));

        task_group group(cpu);
        for (const char* name : {"x", "y"}) {
            group.run([this, name] {
                const Scope scope(start(own(name)));
                cpu.submit([this] { mark(own("leaf")); });
            });
        }
        co_await group.async_wait(asio::use_awaitable);
        asio::post(cpu, bind_context([this] { mark(own("callback")); }));
        co_await cpu.async_spawn(finish(), asio::use_awaitable);
    }

    asio::awaitable<void> serve(int number)
    {
        co_await suspend();
        const std::string id = std::to_string(number);
        auto request = with_trace_context(with_user(id), under("request" + id, handle()));
        co_await std::move(request);
    }

    static std::string expected(int number)
    {
        std::string tree;
        for (const char each : std::string_view("request#(callback# end# left#(held# task(query#)) "
                                                "right#(held# task(query#)) x#(leaf#) y#(leaf#))"))
            tree += each == '#' ? std::to_string(number) : std::string(1, each);
        return tree;
    }

    pool cpu{threads(3)};
    pool db{traced(threads(2), tracer)};
};

BOOST_FIXTURE_TEST_CASE(a_thousand_interleaved_requests_give_a_thousand_trees, service)
{
    pool network(threads(3), held);
    asio::io_context io;
    std::set<std::string> wanted;
    for (int number = 0; number < requests; ++number) {
        if (number % 2 == 0)
            asio::co_spawn(network, serve(number), asio::detached);
        else
            asio::co_spawn(io, serve(number), asio::detached);
        wanted.insert(expected(number));
    }
    {
        const std::jthread first([&] { io.run(); });
        const std::jthread second([&] { io.run(); });
        network.run();
    }
    for (pool* each : {&network, &cpu, &db})
        each->join();
    BOOST_TEST(trees() == std::vector(wanted.begin(), wanted.end()),
               boost::test_tools::per_element());
}

BOOST_AUTO_TEST_SUITE_END()
