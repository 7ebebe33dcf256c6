// SPDX-License-Identifier: BSL-1.0

// The examples of docs/testing.md.

#include <spillway/spillway.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/test/unit_test.hpp>

#include <exception>
#include <vector>

BOOST_AUTO_TEST_SUITE(testing_a_service)

namespace asio = boost::asio;
using namespace std::chrono_literals;

asio::awaitable<int> handle(spillway::pool& db)
{
    const auto query = [] { return 200; };
    auto status = co_await db.async_offer(spillway::deadline(300ms), query, asio::use_awaitable);
    if (status)
        co_return *status;
    co_return status.error() == spillway::errc::full ? 503 : 504;
}

BOOST_AUTO_TEST_CASE(an_overloaded_service_says_so)
{
    std::vector<int> answers;
    spillway::pool io({.queue = spillway::unbounded()}, spillway::manual);
    spillway::pool db({.queue = spillway::bounded(2, spillway::reject)}, spillway::manual);

    for (int i = 0; i < 3; ++i)
        asio::co_spawn(io, handle(db),
                       [&](const std::exception_ptr&, int status) { answers.push_back(status); });

    io.run_until_idle(); // two queries are queued, and the third finds the pool full
    BOOST_TEST(answers == std::vector({503}));

    db.step();         // one query runs
    db.advance(300ms); // the other misses its deadline
    io.run_until_idle();
    BOOST_TEST(answers == std::vector({503, 200, 504}));
}

BOOST_AUTO_TEST_CASE(a_slow_query_is_asked_to_stop)
{
    spillway::pool db({.queue = spillway::unbounded()}, spillway::manual);

    auto was_stopped = db.submit(spillway::deadline(300ms), [&](const std::stop_token& stop) {
        db.advance(1s);
        return stop.stop_requested();
    });
    db.step();
    BOOST_TEST(was_stopped.get());
}

BOOST_AUTO_TEST_SUITE_END()
