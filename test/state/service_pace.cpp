// SPDX-License-Identifier: BSL-1.0

// How fast the queue of a pool with ten workers moves.

#include "state/service_pace.hpp"

#include "state/growth.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(service_pacing)

using namespace std::chrono_literals;
using spillway::detail::load_reading;

struct ten_workers
{
    /// So many tasks end between two readings, and each has taken `each`.
    void run_for(spillway::duration span, unsigned ended, spillway::duration each = {})
    {
        for (; span > 0s; span -= load_reading::interval) {
            const load_reading before = now;
            now.time += load_reading::interval;
            now.ended += ended;
            now.run_time.sum += ended * each;
            pace.review(before, now);
        }
    }

    /// The span is a little over 50 ms, so that rounding does not decide.
    std::uint64_t places(std::size_t workers = 10) const
    {
        return pace.tasks_in(50'100us, workers);
    }

    spillway::detail::service_pace pace;
    load_reading now{.workers = 10, .busy = 10, .backlog = 5};
};

BOOST_FIXTURE_TEST_CASE(any_number_fit_until_it_knows, ten_workers)
{
    BOOST_TEST(places() == spillway::detail::limits::unbounded);
    BOOST_TEST(pace.tasks_in(-1s, 10) == 0U);
}

BOOST_FIXTURE_TEST_CASE(busy_workers_are_timed_by_what_they_get_done, ten_workers)
{
    run_for(100ms, 5, 1ms);
    BOOST_TEST(places() == 50U);
    BOOST_TEST(places(20) == 100U);
    BOOST_TEST(places(0) == 5U);
}

BOOST_FIXTURE_TEST_CASE(idle_time_does_not_count, ten_workers)
{
    now.busy = now.backlog = 0;
    run_for(100ms, 1, 10ms);
    run_for(1s, 0);
    BOOST_TEST(places() == 50U);
}

BOOST_FIXTURE_TEST_CASE(a_stall_shows_soon_and_is_soon_forgotten, ten_workers)
{
    run_for(1s, 5);
    run_for(60ms, 0);
    BOOST_TEST(places() == 0U);
    run_for(2s, 0);
    run_for(50ms, 5);
    BOOST_TEST(places() == 50U);
}

BOOST_FIXTURE_TEST_CASE(one_empty_interval_is_no_stall, ten_workers)
{
    run_for(1s, 500);
    run_for(5ms, 0);
    BOOST_TEST(places() > 4000U);
}

BOOST_AUTO_TEST_SUITE_END()
