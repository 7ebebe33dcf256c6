// SPDX-License-Identifier: BSL-1.0

#include "state/start_backoff.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(start_backoffs)

using namespace spillway;
using namespace spillway::detail;
using namespace std::chrono_literals;

constexpr time_point start{1h};

BOOST_AUTO_TEST_CASE(pauses_double_up_to_a_limit)
{
    start_backoff starts;
    duration expected = 2ms;
    for (int failure = 0; failure < 100; ++failure) { // more than a shift could take
        BOOST_TEST(starts.failed(start) == (failure == 0));
        BOOST_TEST((starts.retry_time() == start + expected));
        expected = std::min<duration>(2 * expected, 250ms);
    }
}

BOOST_AUTO_TEST_CASE(a_retry_waits_for_the_end_of_the_pause)
{
    start_backoff starts;
    BOOST_TEST(starts.allows_retry());
    starts.failed(start);
    starts.time_is(start + 2ms - 1ns);
    BOOST_TEST(!starts.allows_retry());
    starts.time_is(start + 2ms);
    BOOST_TEST(starts.allows_retry());
}

BOOST_AUTO_TEST_CASE(new_tasks_wait_too_from_the_third_failure)
{
    start_backoff starts;
    for (const bool may_start : {true, true, false}) {
        starts.failed(start);
        BOOST_TEST(starts.allows_start_for_task() == may_start);
    }
    starts.time_is(start + 1s);
    BOOST_TEST(starts.allows_start_for_task());
}

BOOST_AUTO_TEST_CASE(a_success_ends_the_run)
{
    start_backoff starts;
    starts.failed(start);
    starts.succeeded();
    BOOST_TEST(starts.allows_retry());
    BOOST_TEST(starts.failed(start));
}

BOOST_AUTO_TEST_SUITE_END()
