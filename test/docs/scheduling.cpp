// SPDX-License-Identifier: BSL-1.0

// The code in docs/scheduling.md.

#include "support/pools.hpp"

#include <spillway/spillway.hpp>

#include <atomic>

BOOST_AUTO_TEST_SUITE(scheduling_page)

using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(a_periodic_task_is_cancelled_before_the_join)
{
    std::atomic<int> flushes = 0;
    const auto flush_cache = [&] { ++flushes; };
    const auto serve_requests = [&] { support::eventually([&] { return flushes > 0; }); };

    spillway::pool chores(1);
    const auto flusher = spillway::schedule_at_fixed_rate(chores, 100ms, flush_cache);
    serve_requests();
    flusher.cancel(); // or join() would wait for the next run, and the next
    chores.join();

    BOOST_TEST(flushes > 0);
}

BOOST_AUTO_TEST_CASE(a_worker_keeps_its_connection)
{
    struct connection
    {
        int execute() { return ++queries; }
        int queries = 0;
    };
    spillway::pool db(1);

    const spillway::worker_local<connection> link(db, [] { return connection(); });
    const auto query = [&] { return link->execute(); };

    BOOST_TEST(db.submit(query).get() == 1);
    BOOST_TEST(db.submit(query).get() == 2);
}

BOOST_AUTO_TEST_SUITE_END()
