// SPDX-License-Identifier: BSL-1.0

#include "state/overflow.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(overflow_table)

using namespace spillway;
using namespace spillway::detail;

using kind = policy::kind;
using enum overflow_action;

bool gives(kind rule, const caller& from, overflow_action expected)
{
    return decide_overflow(rule, from).action == expected;
}

BOOST_AUTO_TEST_CASE(the_pools_own_calls_can_be_refused)
{
    for (const route way : {route::try_post, route::submit, route::async}) {
        BOOST_TEST(gives(kind::reject, {way}, overflow_action::reject));
        BOOST_TEST(gives(kind::discard, {way}, drop));
        BOOST_TEST(gives(kind::discard_oldest, {way}, evict));
        BOOST_TEST(gives(kind::hand_to, {way}, hand_over));
        BOOST_TEST(gives(kind::spill_to, {way}, spill));
        BOOST_TEST(
            gives(kind::spill_to, {.way = way, .has_spilled = true}, overflow_action::reject));
    }
}

BOOST_AUTO_TEST_CASE(each_call_waits_in_its_own_way)
{
    for (const kind rule : {kind::wait_for_room, kind::wait_for_room_up_to}) {
        BOOST_TEST(gives(rule, {route::try_post}, overflow_action::reject));
        BOOST_TEST(gives(rule, {route::async}, suspend));
        BOOST_TEST(gives(rule, {route::submit}, overflow_action::wait));
        BOOST_TEST(gives(rule, {.way = route::submit, .must_not_wait = true}, queue_over_bound));
    }
}

BOOST_AUTO_TEST_CASE(a_worker_never_waits_for_its_own_pool)
{
    caller worker{.way = route::submit, .is_own_worker = true, .is_any_worker = true};
    BOOST_TEST(gives(kind::wait_for_room, worker, run_here));
    worker.nested_deep = true;
    BOOST_TEST(gives(kind::wait_for_room, worker, queue_over_bound));
}

BOOST_AUTO_TEST_CASE(a_caller_runs_its_task_until_it_floods_the_pool)
{
    caller from{.way = route::executor, .excess = outsider_allowance - 1};
    BOOST_TEST(gives(kind::caller_runs, from, run_here));
    from.nested_deep = true;
    BOOST_TEST(gives(kind::caller_runs, from, queue_over_bound));
    ++from.excess;
    BOOST_TEST(gives(kind::caller_runs, from, overflow_action::wait));
    BOOST_TEST(gives(kind::caller_runs, {route::try_post}, overflow_action::reject));
    BOOST_TEST(gives(kind::caller_runs, {route::async}, suspend));
}

BOOST_AUTO_TEST_CASE(a_handler_goes_over_the_bound_as_far_as_its_allowance)
{
    for (const bool is_worker : {false, true}) {
        const std::uint64_t allowance = is_worker ? 7 : outsider_allowance;
        caller from{.way = route::executor,
                    .is_any_worker = is_worker,
                    .excess = allowance - 1,
                    .max_waiting = 7};
        BOOST_TEST(gives(kind::reject, from, queue_over_bound));
        BOOST_TEST(decide_overflow(kind::reject, from).could_not_refuse);
        ++from.excess;
        BOOST_TEST(gives(kind::reject, from, overflow_action::wait));
        BOOST_TEST(decide_overflow(kind::reject, from).allowance == allowance);
    }
}

BOOST_AUTO_TEST_CASE(no_policy_loses_a_handler)
{
    for (int rule = 0; rule <= static_cast<int>(kind::hand_to); ++rule) {
        for (unsigned bits = 0; bits < 64; ++bits) {
            const auto bit = [bits](unsigned place) { return (bits >> place & 1) != 0; };
            const caller from{route::executor,
                              bit(0),
                              bit(1),
                              bit(2),
                              bit(3),
                              bit(4),
                              bit(5) ? outsider_allowance : 0,
                              7};
            const overflow_action action = decide_overflow(static_cast<kind>(rule), from).action;
            const bool may_wait = !from.must_not_wait && !from.is_own_worker;
            BOOST_TEST((action == queue_over_bound || (action == run_here && !from.nested_deep) ||
                        (action == spill && !from.has_spilled) ||
                        (action == overflow_action::wait && may_wait)),
                       "policy " << rule << ", caller " << bits);
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
