// SPDX-License-Identifier: BSL-1.0

// How much time a task with a deadline is thought to need.

#include "state/run_forecast.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(run_forecasting)

using namespace std::chrono_literals;

struct forecasting
{
    void run(int count, spillway::duration took, bool was_cut_short = false)
    {
        for (int i = 0; i < count; ++i)
            forecast.note_run(time += 1ms, took, was_cut_short);
        forecast.review();
    }

    auto needed_ms() const { return forecast.time_needed() / 1ms; }

    spillway::detail::run_forecast forecast;
    spillway::detail::time_point time{1h};
};

BOOST_FIXTURE_TEST_CASE(it_says_nothing_until_it_has_seen_enough, forecasting)
{
    run(4, 100ms);
    BOOST_TEST(needed_ms() == 0);
    run(1, 100ms);
    BOOST_TEST(needed_ms() == 100);
}

BOOST_FIXTURE_TEST_CASE(it_is_nearly_the_longest_run, forecasting)
{
    run(20, 100ms);
    run(3, 150ms);
    run(1, 190ms);
    BOOST_TEST(needed_ms() == 150);
}

BOOST_FIXTURE_TEST_CASE(a_few_dear_tasks_do_not_keep_the_cheap_ones_out, forecasting)
{
    run(20, 10ms);
    run(8, 1s);
    BOOST_TEST(needed_ms() == 20);
}

BOOST_FIXTURE_TEST_CASE(runs_that_were_cut_short_never_shorten_it, forecasting)
{
    run(32, 100ms);
    run(32, 10ms, true);
    BOOST_TEST(needed_ms() == 100);
    run(32, 100ms, true);
    BOOST_TEST(needed_ms() == 150);
}

BOOST_FIXTURE_TEST_CASE(a_few_runs_outweigh_many_old_ones, forecasting)
{
    run(32, 500ms);
    time += 2s;
    run(5, 10ms);
    BOOST_TEST(needed_ms() == 10);
}

BOOST_FIXTURE_TEST_CASE(one_task_tests_it_when_none_has_run_lately, forecasting)
{
    run(5, 100ms);
    BOOST_TEST(!forecast.takes_trial(time + 150ms));
    BOOST_TEST(forecast.takes_trial(time + 200ms));
    BOOST_TEST(!forecast.takes_trial(time + 201ms));
}

BOOST_AUTO_TEST_SUITE_END()
