// SPDX-License-Identifier: BSL-1.0

#include "state/blockage_detector.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(blockage_detection)

using namespace spillway;
using namespace spillway::detail;

using look = blockage_detector::look;
using enum platform::thread_activity::state;

bool is_held_up(const look& before, const look& after)
{
    blockage_detector detector;
    BOOST_TEST(!detector.are_all_held_up({before}));
    return detector.are_all_held_up({after});
}

BOOST_AUTO_TEST_CASE(a_worker_that_is_twice_asleep_is_held_up)
{
    BOOST_TEST(is_held_up({1, 0, {asleep}}, {1, 9, {asleep}}));
    BOOST_TEST(!is_held_up({1, 0, {runnable}}, {1, 0, {asleep}}));
    BOOST_TEST(!is_held_up({1, 0, {asleep}}, {1, 0, {runnable}}));
}

BOOST_AUTO_TEST_CASE(so_is_one_that_computes_in_one_handler)
{
    BOOST_TEST(is_held_up({1, 0, {runnable, 5}}, {1, 0, {runnable, 7}}));
    BOOST_TEST(!is_held_up({1, 0, {runnable, 5}}, {1, 0, {runnable, 6}}));
    BOOST_TEST(!is_held_up({1, 0, {runnable, 5}}, {1, 1, {runnable, 50}}));
}

BOOST_AUTO_TEST_CASE(its_time_adds_up_until_it_makes_progress)
{
    blockage_detector detector;
    BOOST_TEST(!detector.are_all_held_up({{1, 0, {runnable, 0}}}));
    BOOST_TEST(!detector.are_all_held_up({{1, 0, {runnable, 1}}}));
    BOOST_TEST(detector.are_all_held_up({{1, 0, {runnable, 2}}}));
    BOOST_TEST(!detector.are_all_held_up({{1, 1, {runnable, 3}}}));
    BOOST_TEST(!detector.are_all_held_up({{1, 1, {runnable, 4}}}));
}

BOOST_AUTO_TEST_CASE(where_the_system_does_not_tell_progress_decides)
{
    BOOST_TEST(is_held_up({1, 3}, {1, 3}));
    BOOST_TEST(!is_held_up({1, 3}, {1, 4}));
}

BOOST_AUTO_TEST_CASE(a_new_or_unstarted_thread_is_not_held_up)
{
    BOOST_TEST(!is_held_up({1, 0, {asleep}}, {2, 0, {asleep}}));
    BOOST_TEST(!is_held_up({0, 0, {asleep}}, {0, 0, {asleep}}));
}

BOOST_AUTO_TEST_CASE(it_takes_every_worker_and_an_earlier_look)
{
    const look first{1, 0, {asleep}}, second{2, 0, {asleep}}, starved{3, 0, {runnable}};
    blockage_detector detector;
    BOOST_TEST(!detector.are_all_held_up({}));
    detector.are_all_held_up({first, starved, second});
    BOOST_TEST(!detector.are_all_held_up({first, starved, second}));
    BOOST_TEST(detector.are_all_held_up({second, first}));
    detector.forget();
    BOOST_TEST(!detector.are_all_held_up({second, first}));
}

BOOST_AUTO_TEST_SUITE_END()
