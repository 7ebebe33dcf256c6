// SPDX-License-Identifier: BSL-1.0

#include "state/overload_control.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(overload_controls)

using namespace spillway;
using namespace spillway::detail;
using namespace std::chrono_literals;

// Four workers, whose queue is bounded at 50 ms.
struct controlled
{
    controlled() { control.configure(settings, 4); }

    // They take 10 ms a task.
    void work_for(duration span, std::uint64_t backlog)
    {
        for (; span > 0s; span -= load_reading::interval) {
            reading.offered += 2;
            reading.ended += 2;
            reading.run_time.sum += 20ms;
            look(4, backlog);
        }
    }

    void look(std::size_t busy, std::uint64_t backlog)
    {
        reading.time += load_reading::interval;
        reading.busy = busy;
        reading.backlog = backlog;
        control.review(reading);
    }

    std::uint64_t capacity(std::size_t workers) const
    {
        return control.applied_to(limits_of(settings), workers).capacity;
    }

    options settings{.core_threads = 4, .max_threads = 4, .queue = bounded(51ms, reject, 100)};
    overload_control control;
    load_reading reading{.time = time_point(1h), .workers = 4};
};

BOOST_FIXTURE_TEST_CASE(the_capacity_is_what_the_workers_get_through_in_the_bound, controlled)
{
    BOOST_TEST(capacity(4) == 100U);
    work_for(1s, 10);
    BOOST_TEST(capacity(4) == 20U);
    BOOST_TEST(capacity(8) == 40U);
    BOOST_TEST(capacity(400) == 100U);
}

BOOST_FIXTURE_TEST_CASE(tasks_go_stale_at_twice_the_bound_but_not_while_the_pool_is_held,
                        controlled)
{
    work_for(1s, 0);
    BOOST_TEST(!control.stale_before().has_value());
    work_for(5ms, 1);
    BOOST_TEST((control.stale_before() == reading.time - 102ms));
    control.suspend();
    reading.time += 1min;
    work_for(100ms, 1);
    BOOST_TEST(!control.stale_before().has_value());
    work_for(10ms, 1);
    BOOST_TEST(control.stale_before().has_value());
}

BOOST_FIXTURE_TEST_CASE(it_sleeps_when_the_pool_has_been_idle_for_a_while, controlled)
{
    work_for(10ms, 0);
    look(0, 0);
    BOOST_TEST((control.next_review() == reading.time + load_reading::interval));
    for (int i = 0; i < 20; ++i)
        look(0, 0);
    BOOST_TEST((control.next_review() == never && !control.is_awake()));
}

BOOST_FIXTURE_TEST_CASE(a_task_is_hopeless_if_its_wait_and_its_run_pass_its_deadline, controlled)
{
    work_for(1s, 10);
    BOOST_TEST(!control.is_hopeless(1ms, 1000, 4)); // none with a deadline has run
    for (int i = 0; i < 32; ++i)
        control.forecast().note_run(reading.time, 10ms, false);
    work_for(5ms, 10);
    BOOST_TEST(control.is_hopeless(9ms, 0, 4));
    BOOST_TEST(!control.is_hopeless(20ms, 0, 4));
    BOOST_TEST(!control.is_hopeless(130ms, 40, 4));
    BOOST_TEST(control.is_hopeless(100ms, 40, 4));
}

BOOST_AUTO_TEST_SUITE_END()
