// SPDX-License-Identifier: BSL-1.0

#include "state/growth.hpp"

#include <boost/test/unit_test.hpp>

#include <string>

BOOST_AUTO_TEST_SUITE(growth_rules)

using namespace spillway;
using namespace spillway::detail;
using namespace std::chrono_literals;

// One letter for each task, of which none ends: it gets a Thread, is Queued, or finds the pool
// Full.
std::string fates(const limits& bounds, int tasks)
{
    std::string letters;
    for (load now; tasks > 0; --tasks) {
        letters += needs_thread(bounds, now) ? 'T' : now.has_room(bounds) ? 'Q' : 'F';
        now.workers = now.threads += letters.back() == 'T' ? 1 : 0;
        now.tasks += letters.back() == 'F' ? 0 : 1;
    }
    return letters;
}

BOOST_AUTO_TEST_CASE(each_order_of_growth)
{
    BOOST_TEST(fates({2, 4, 3}, 9) == "TTQQQTTFF");
    BOOST_TEST(fates({2, 4, 3, true}, 9) == "TTTTQQQFF");
    BOOST_TEST(fates({1, 3, 0}, 4) == "TTTF");
    BOOST_TEST(fates({2, 2, limits::unbounded}, 5) == "TTQQQ");
}

BOOST_AUTO_TEST_CASE(a_pool_with_no_core_still_starts_one_thread)
{
    BOOST_TEST(fates({0, 2, 2}, 5) == "TQQTF");
}

BOOST_AUTO_TEST_CASE(an_idle_worker_saves_a_start_below_core_only_if_core_threads_retire)
{
    const load one_idle{0, 1, 1};
    BOOST_TEST(needs_thread({2, 2, 5}, one_idle));
    BOOST_TEST(!needs_thread({2, 2, 5, false, true}, one_idle));
    BOOST_TEST(needs_thread({2, 2, 5, false, true}, {1, 1, 1}));
}

BOOST_AUTO_TEST_CASE(tasks_that_have_a_worker_take_no_place)
{
    const limits bounds{2, 2, 3};
    BOOST_TEST((load{1, 2}.backlog()) == 0U);
    BOOST_TEST((load{7, 2}.backlog()) == 5U);
    BOOST_TEST((load{4, 2}.excess(bounds)) == 0U);
    BOOST_TEST((load{7, 2}.excess(bounds)) == 2U);
    BOOST_TEST((!load{7, 2}.has_room(bounds, 2)));
    BOOST_TEST((load{7, 2}.has_room(bounds, 3)));
}

BOOST_AUTO_TEST_CASE(a_backlog_needs_a_thread_if_its_last_task_did)
{
    BOOST_TEST(!backlog_needs_thread({1, 4, 3}, {4, 1, 1}));
    BOOST_TEST(backlog_needs_thread({1, 4, 3}, {5, 1, 1}));
    BOOST_TEST(!backlog_needs_thread({4, 4, 3}, {1, 1, 1}));
}

BOOST_AUTO_TEST_CASE(limits_come_from_the_options)
{
    const limits made = limits_of({.core_threads = 2,
                                   .max_threads = 5,
                                   .keep_alive = 3s,
                                   .queue = bounded(7, reject),
                                   .growth = growth_order::threads_first,
                                   .core_threads_retire = true});
    BOOST_TEST((made.core_threads == 2 && made.max_threads == 5 && made.capacity == 7));
    BOOST_TEST((made.threads_first && made.core_threads_retire && made.keep_alive == 3s));
    BOOST_TEST(limits_of({.queue = unbounded()}).capacity == limits::unbounded);
}

BOOST_AUTO_TEST_SUITE_END()
