// SPDX-License-Identifier: BSL-1.0

// The watchdog's choice of how many workers serve I/O, against a model of a server.

#include "state/poller_tuner.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(poller_tuning)

using namespace std::chrono_literals;
using spillway::detail::poller_tuner;

struct server
{
    /// Returns for what share of the time its workers were thinned.
    double run_for(std::chrono::milliseconds span)
    {
        double thinned = 0;
        for (auto left = span; left > 0ms; --left) {
            thinned += choice.is_thinned() ? 1 : 0;
            now.time += 1ms;
            now.handlers += choice.is_thinned() ? handlers_when_thinned : handlers_when_full;
            now.preemptions += preemptions;
            choice.review(now, would_stay);
        }
        return thinned / static_cast<double>(span.count());
    }

    // In a millisecond.
    unsigned handlers_when_full = 200;
    unsigned handlers_when_thinned = 250;
    unsigned preemptions = 3;

    std::size_t would_stay = 1;

    poller_tuner choice;
    poller_tuner::reading now;
};

BOOST_AUTO_TEST_CASE(workers_are_thinned_where_that_is_no_slower)
{
    BOOST_TEST(server().run_for(10s) > 0.98);
    BOOST_TEST(server{.handlers_when_thinned = 200}.run_for(10s) > 0.98);
}

BOOST_AUTO_TEST_CASE(trials_become_rare_where_it_is_slower)
{
    server scaling{.handlers_when_thinned = 120};
    BOOST_TEST(scaling.run_for(2s) > 0.0);
    BOOST_TEST(scaling.run_for(10s) < 0.005);

    scaling.handlers_when_thinned = 300;
    BOOST_TEST(scaling.run_for(10s) > 0.75);
}

BOOST_AUTO_TEST_CASE(there_is_no_trial_with_processors_to_spare_or_little_to_do)
{
    BOOST_TEST(server{.preemptions = 0}.run_for(1s) == 0.0);
    BOOST_TEST(server{.would_stay = 32}.run_for(1s) == 0.0);
    BOOST_TEST(server{.handlers_when_full = 5}.run_for(1s) == 0.0);
}

BOOST_AUTO_TEST_CASE(a_stall_or_a_late_probe_ends_it_in_one_round)
{
    server blocked, behind;
    for (server* each : {&blocked, &behind}) {
        each->run_for(100ms);
        BOOST_REQUIRE(each->choice.is_thinned());
    }
    blocked.handlers_when_thinned = 0;
    blocked.run_for(1ms);
    BOOST_TEST(!blocked.choice.is_thinned());

    behind.now.is_late = true;
    behind.run_for(1ms);
    BOOST_TEST(behind.run_for(1s) == 0.0);
}

BOOST_AUTO_TEST_CASE(a_burst_after_a_light_load_gets_every_worker)
{
    server quiet{.handlers_when_full = 20, .handlers_when_thinned = 20};
    BOOST_REQUIRE(quiet.run_for(50ms) > 0.5);
    quiet.handlers_when_full = 1000;
    quiet.handlers_when_thinned = 600;
    BOOST_TEST(quiet.run_for(400ms) < 0.1);
}

BOOST_AUTO_TEST_CASE(half_stay_of_those_that_could_run_at_once)
{
    BOOST_TEST(poller_tuner::fewer_than(8, 2) == 1U);
    BOOST_TEST(poller_tuner::fewer_than(8, 64) == 4U);
    BOOST_TEST(poller_tuner::fewer_than(4, 1) == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
