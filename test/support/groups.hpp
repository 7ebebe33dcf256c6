// SPDX-License-Identifier: BSL-1.0
#pragma once

// The subjects of the conformance suite: Asio's two ways to run threads, and each form of the pool.

#include <spillway/pool.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/test/unit_test.hpp>

#include <functional>
#include <memory>
#include <thread>
#include <tuple>
#include <vector>

namespace support {

/// An execution context with threads that run it. Destroying it stops them.
template <class Context>
struct group
{
    std::shared_ptr<Context> context;

    /// Waits until the work has run out, or the context is stopped.
    std::function<void()> join;
};

/// For a context that starts its own threads.
template <class Context>
group<Context> self_running(std::shared_ptr<Context> context)
{
    return {context, [&target = *context] { target.join(); }};
}

/// For a context that runs only while somebody calls `run()`.
template <class Context>
group<Context> run_by(std::size_t callers, std::shared_ptr<Context> context)
{
    struct runners
    {
        explicit runners(std::shared_ptr<Context> target) : context(std::move(target)) {}
        ~runners() { context->stop(); }

        std::shared_ptr<Context> context;
        boost::asio::executor_work_guard<typename Context::executor_type> guard{
            context->get_executor()};
        std::vector<std::jthread> threads;
    };
    const auto state = std::make_shared<runners>(context);
    while (state->threads.size() < callers)
        state->threads.emplace_back([&target = *context] { target.run(); });
    return {{state, context.get()}, [&running = *state] {
                running.guard.reset();
                running.threads.clear();
            }};
}

/// Starts with no thread, and has a bound.
inline spillway::options lazy_and_bounded(std::size_t threads)
{
    return {.core_threads = threads,
            .queue = spillway::bounded(1000, spillway::wait_for_room),
            .shutdown_grace = {}};
}

struct asio_thread_pool
{
    static auto start(std::size_t threads)
    {
        return self_running(std::make_shared<boost::asio::thread_pool>(threads));
    }
};

struct io_context_group
{
    static auto make(std::size_t) { return std::make_shared<boost::asio::io_context>(); }
    static auto start(std::size_t threads) { return run_by(threads, make(threads)); }
};

struct drop_in_pool
{
    static auto start(std::size_t threads)
    {
        return self_running(std::make_shared<spillway::pool>(threads));
    }
};

struct options_pool
{
    static auto start(std::size_t threads)
    {
        return self_running(std::make_shared<spillway::pool>(lazy_and_bounded(threads)));
    }
};

struct held_pool
{
    static auto make(std::size_t threads)
    {
        return std::make_shared<spillway::pool>(threads, spillway::held);
    }
    static auto start(std::size_t threads) { return run_by(1, make(threads)); }
};

struct held_options_pool
{
    static auto make(std::size_t threads)
    {
        return std::make_shared<spillway::pool>(lazy_and_bounded(threads), spillway::held);
    }
    static auto start(std::size_t threads) { return run_by(1, make(threads)); }
};

struct held_pool_as_io_context
{
    static auto start(std::size_t threads)
    {
        return run_by<boost::asio::io_context>(1, held_pool::make(threads));
    }
};

struct options_pool_as_io_context
{
    static group<boost::asio::io_context> start(std::size_t threads)
    {
        auto [context, join] = options_pool::start(threads);
        return {std::move(context), std::move(join)};
    }
};

using like_thread_pool = std::tuple<asio_thread_pool, drop_in_pool, options_pool>;
using like_io_context = std::tuple<io_context_group, held_pool, held_options_pool>;
using every_group =
    std::tuple<asio_thread_pool, io_context_group, drop_in_pool, options_pool, held_pool,
               held_options_pool, held_pool_as_io_context, options_pool_as_io_context>;

} // namespace support

/// A case for each of `subjects`, whose body gets the subject's function `factory`. The body is
/// compiled once for each type of context, and not once for each subject.
#define CONFORMANCE_CASE(name, subjects, factory)                                                  \
    template <class Made>                                                                          \
    void name##_body(Made (*)(std::size_t));                                                       \
    BOOST_AUTO_TEST_CASE_TEMPLATE(name, Subject, support::subjects)                                \
    {                                                                                              \
        name##_body(&Subject::factory);                                                            \
    }                                                                                              \
    template <class Made>                                                                          \
    void name##_body(Made (*(factory))(std::size_t))
