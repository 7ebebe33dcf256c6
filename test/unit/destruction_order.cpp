// SPDX-License-Identifier: BSL-1.0
// A call is pending when its awaiter's context is destroyed.

#include "support/awaiting.hpp"

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>

#include <latch>
#include <optional>

BOOST_AUTO_TEST_SUITE(destruction_order)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using spillway::pool;
using support::transcript;

/// Adds `word` when the last copy is destroyed.
std::shared_ptr<void> farewell(transcript& log, const char* word)
{
    return {nullptr, [&log, word](void*) { log.add(word); }};
}

/// Spawns a coroutine on the first of `pools`, which spawns on the next, and the last sleeps. Each
/// adds its depth as it is unwound.
asio::awaitable<void> descend(std::vector<pool*> pools, transcript& log, std::latch& asleep,
                              std::size_t depth = 0)
{
    const auto frame = farewell(log, std::array{"0", "1", "2", "3"}.at(depth));
    if (depth == pools.size()) {
        asleep.count_down();
        co_await support::sleep_for(1h);
    } else {
        auto child = descend(pools, log, asleep, depth + 1);
        co_await pools[depth]->async_spawn(std::move(child), asio::use_awaitable);
    }
    log.add("resumed");
}

void drain_and_join(pool& target)
{
    target.drain(0s);
    target.join();
}

BOOST_AUTO_TEST_CASE(stopped_contexts_go_in_any_order_and_a_child_is_unwound_before_its_awaiter)
{
    for (const std::string where : {"pool", "pool's strand", "io_context", "io_context's strand"}) {
        for (const bool awaiter_goes_first : {true, false}) {
            BOOST_TEST_INFO_SCOPE(where << ", " << awaiter_goes_first);
            transcript log;
            std::latch asleep(1);
            support::error_log errors;
            const spillway::options settings{.queue = spillway::unbounded(),
                                             .on_error = errors.handler()};
            std::optional<pool> db(settings), front(settings);
            std::optional<asio::io_context> io(std::in_place);
            {
                asio::any_io_executor executor = io->get_executor();
                if (where.starts_with("pool"))
                    executor = front->get_executor();
                if (where.ends_with("strand"))
                    executor = asio::make_strand(executor);
                asio::co_spawn(executor, descend({&*db}, log, asleep), asio::detached);
            }
            io->poll();
            asleep.wait();
            drain_and_join(*front);
            drain_and_join(*db);
            if (!awaiter_goes_first)
                db.reset();
            front.reset();
            io.reset();
            BOOST_TEST(log.await() == "1 0");
            BOOST_TEST(errors.count() == errors.count("abandoned"));
            if (db)
                BOOST_CHECK_THROW(db->restart(), std::logic_error);
        }
    }
}

BOOST_AUTO_TEST_CASE(so_do_pools_that_await_each_other)
{
    for (const std::size_t first : {0U, 1U}) {
        transcript log;
        std::latch asleep(1);
        std::optional<pool> pools[2];
        pool& a = pools[0].emplace(support::one_thread(spillway::unbounded()));
        pool& b = pools[1].emplace(support::one_thread(spillway::unbounded()));
        asio::co_spawn(a, descend({&b, &a, &b}, log, asleep), asio::detached);
        asleep.wait();
        drain_and_join(a);
        drain_and_join(b);
        pools[first].reset();
        pools[1 - first].reset();
        BOOST_TEST(log.await() == "3 2 1 0");
    }
}

using erased = asio::any_completion_handler<void(std::exception_ptr)>;

auto handler_on(asio::io_context& io, transcript& log)
{
    return asio::bind_executor(
        io, [&log, owned = farewell(log, "destroyed")](const auto&) { log.add("called"); });
}

BOOST_AUTO_TEST_CASE(a_queued_call_is_cancelled_and_a_running_one_is_stopped_and_waited_for)
{
    transcript log;
    pool db(1);
    {
        asio::io_context io;
        db.async_submit(
            [&](const std::stop_token& stop) {
                log.add("started");
                support::wait_for_stop(stop);
                support::eventually([&] { return db.stats().cancelled == 1; });
                log.add("returned");
            },
            handler_on(io, log));
        db.async_submit(log.task("ran"), erased(handler_on(io, log)));
        log.await(1);
    }
    BOOST_TEST(log.await() == "started returned destroyed destroyed");
}

BOOST_AUTO_TEST_CASE(a_drain_goes_on_without_its_handler)
{
    transcript log;
    pool db(1);
    const support::gate held;
    support::occupy(db, held);
    {
        asio::io_context io;
        db.async_drain(1h, handler_on(io, log));
    }
    BOOST_TEST(log.await() == "destroyed");
}

BOOST_AUTO_TEST_CASE(the_handler_of_a_task_that_will_not_stop_is_leaked_and_that_is_reported)
{
    static transcript log;
    support::error_log errors;
    pool db({.queue = spillway::unbounded(), .shutdown_grace = 0s, .on_error = errors.handler()});
    const support::gate held;
    {
        asio::io_context io;
        db.async_submit(held.task(), handler_on(io, log));
        BOOST_REQUIRE(held.await(1));
    }
    held.open();
    db.join();
    BOOST_TEST(errors.count("leaked") == 1U);
    BOOST_TEST(log.await() == "");
}

BOOST_AUTO_TEST_SUITE_END()
