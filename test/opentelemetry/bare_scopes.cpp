// SPDX-License-Identifier: BSL-1.0

// However a `Scope` is misplaced, no other request sees its span.

#include "opentelemetry/tracing.hpp"

#include <boost/asio/spawn.hpp>
#include <boost/asio/strand.hpp>

#include <optional>
#include <thread>

BOOST_AUTO_TEST_SUITE(bare_scopes)

using namespace spillway;
using namespace support;

struct careless : tracing
{
    asio::awaitable<void> hold(std::string name)
    {
        const Scope scope(start(name));
        co_await suspend();
    }

    void start_two(const asio::any_io_executor& executor)
    {
        asio::co_spawn(executor, hold("a"), asio::detached);
        asio::co_spawn(executor, hold("b"), asio::detached);
        asio::post(executor, marker("other"));
    }

    asio::io_context io;
    pool cpu{one_thread(unbounded()), held};
};

BOOST_FIXTURE_TEST_CASE(on_a_plain_io_context, careless)
{
    start_two(io.get_executor());
    io.run_one();
    mark("between");
    io.run();
    BOOST_TEST(forest() == "a b between other");
}

BOOST_FIXTURE_TEST_CASE(on_a_worker, careless)
{
    start_two(cpu.get_executor());
    cpu.run();
    BOOST_TEST(forest() == "a b other");
}

BOOST_FIXTURE_TEST_CASE(in_one_batch_of_a_strand, careless)
{
    start_two(asio::make_strand(cpu.get_executor()));
    cpu.run();
    BOOST_TEST(forest() == "a b other");
}

BOOST_FIXTURE_TEST_CASE(in_an_io_context_that_a_task_runs, careless)
{
    start_two(io.get_executor());
    cpu.submit([&] { io.run(); });
    cpu.run();
    BOOST_TEST(forest() == "a b other");
}

BOOST_FIXTURE_TEST_CASE(in_coroutines_that_a_task_starts_inline, careless)
{
    under("request", [&] {
        cpu.submit([&] {
            start_two(cpu.get_executor());
            mark("own");
        });
    });
    cpu.run();
    const std::string found = forest();
    // Whether they start inline, and so in the task's context, is Asio's choice.
    BOOST_TEST((found == "other request(a b own)" || found == "a b other request(own)"), found);
}

BOOST_FIXTURE_TEST_CASE(in_stackful_coroutines, careless)
{
    for (const std::string name : {"a", "b"}) {
        const auto body = [&, name](const asio::yield_context& yield) {
            const Scope scope(start(name));
            asio::post(io, yield);
        };
        asio::spawn(io, body, asio::detached);
    }
    io.run();
    BOOST_TEST(forest() == "a b");
}

BOOST_FIXTURE_TEST_CASE(in_a_request_it_lasts_until_the_suspension, careless)
{
    const auto body = [&]() -> asio::awaitable<void> {
        const Scope scope(start("scope"));
        mark("before");
        co_await suspend();
        mark("after");
    };
    asio::co_spawn(io, under("a", body), asio::detached);
    asio::co_spawn(io, under("b", body), asio::detached);
    asio::post(io, marker("other"));
    io.run();
    BOOST_TEST(forest() == "a(after scope(before)) b(after scope(before)) other");
}

BOOST_FIXTURE_TEST_CASE(it_ends_for_a_coroutine_that_was_resumed_in_it, careless)
{
    const auto body = [&]() -> asio::awaitable<void> {
        {
            const Scope scope(start("scope"));
            co_await under("inner", suspend());
        }
        mark("after");
    };
    under("session",
          [&] { asio::co_spawn(bind_context(io.get_executor()), body, asio::detached); });
    io.run();
    BOOST_TEST(forest() == "session(after scope(inner))");
}

BOOST_FIXTURE_TEST_CASE(one_that_a_task_leaves_behind, careless)
{
    std::optional<Scope> moved;
    std::unique_ptr<Scope> in_heap;
    cpu.submit([&] { moved.emplace(Scope(start("moved"))); });
    asio::post(cpu, marker("next"));
    under("request", [&] {
        cpu.submit([&] {
            in_heap = std::make_unique<Scope>(start("heap"));
            mark("own");
        });
    });
    asio::post(cpu, marker("last"));
    cpu.run();
    moved.reset();
    in_heap.reset();
    BOOST_TEST(forest() == "last moved next request(heap(own))");
}

BOOST_FIXTURE_TEST_CASE(one_that_another_thread_destroys, careless)
{
    std::optional<Scope> scope(start("gone"));
    std::thread([&] {
        const Scope own(start("thread"));
        scope.reset();
        mark("own");
    }).join();
    mark("after");
    BOOST_TEST(forest() == "after gone thread(own)");
}

BOOST_FIXTURE_TEST_CASE(scopes_that_end_out_of_order, careless)
{
    std::optional<Scope> first(start("first"));
    std::optional<Scope> second(start("second"));
    first.reset();
    mark("between");
    second.reset();
    mark("after");
    BOOST_TEST(forest() == "after first(second(between))");
}

BOOST_FIXTURE_TEST_CASE(a_token_detaches_once_and_only_itself, careless)
{
    const auto values = with_user("ada");
    const auto outer = RuntimeContext::Attach(values);
    {
        const auto inner = RuntimeContext::Attach(values);
        BOOST_TEST(RuntimeContext::Detach(*inner));
        BOOST_TEST(!RuntimeContext::Detach(*inner));
    }
    BOOST_TEST(current_user() == "ada");
    BOOST_TEST(RuntimeContext::Detach(*outer));
    BOOST_TEST(current_user() == "nobody");
}

BOOST_AUTO_TEST_SUITE_END()
