// SPDX-License-Identifier: BSL-1.0

#include "state/waiting_room.hpp"

#include <boost/test/unit_test.hpp>

#include <deque>

BOOST_AUTO_TEST_SUITE(waiting_rooms)

using namespace spillway;
using namespace spillway::detail;
using namespace std::chrono_literals;

constexpr limits bounds{.core_threads = 1, .max_threads = 1, .capacity = 4};
constexpr time_point start{1h};

struct lobby
{
    waiter& make(std::uint64_t ticket)
    {
        waiter& made = waiters.emplace_back();
        made.ticket = ticket;
        return made;
    }

    queue_node job, other_job;
    std::deque<waiter> waiters; // they must outlive the room's lists
    waiting_room room;
};

BOOST_FIXTURE_TEST_CASE(an_empty_room_has_nobody, lobby)
{
    BOOST_TEST(!room.next_with_room(bounds, {}, 0));
    BOOST_TEST(!room.next_refusable());
    BOOST_TEST(!room.next_overdue(start));
    BOOST_TEST(room.alert_ticket() == UINT64_MAX);
    BOOST_TEST(room.first_ticket_in_line() == UINT64_MAX);
}

BOOST_FIXTURE_TEST_CASE(an_exempt_waiter_stands_in_line_but_is_not_counted, lobby)
{
    waiter &exempt = make(5), &other = make(6);
    exempt.is_exempt = true;
    room.enter(exempt, bounds);
    room.enter(other, bounds);
    BOOST_TEST(room.for_room() == 2U);
    BOOST_TEST((room.is_full_for_room(spillway::priority::normal, 1) &&
                !room.is_full_for_room(spillway::priority::normal, 2)));
    room.leave(exempt);
    BOOST_TEST((room.is_full_for_room(spillway::priority::normal, 1) &&
                !room.is_full_for_room(spillway::priority::normal, 2)));
}

BOOST_FIXTURE_TEST_CASE(room_goes_to_the_first_in_line, lobby)
{
    waiter &first = make(5), &second = make(6);
    room.enter(first, bounds);
    room.enter(second, bounds);
    BOOST_TEST(room.first_ticket_in_line() == 5U);
    BOOST_TEST(!room.next_with_room(bounds, {7, 1}, 1));
    BOOST_TEST(room.next_with_room(bounds, {6, 1}, 2) == &first);
    BOOST_TEST(first.is_waiting);
    room.leave(first);
    BOOST_TEST(!first.is_waiting);
    BOOST_TEST(!room.next_with_room(bounds, {6, 1}, 2));
    BOOST_TEST(room.next_with_room(bounds, {5, 1}, 3) == &second);
}

BOOST_FIXTURE_TEST_CASE(follow_ups_cannot_hold_back_one_whose_task_is_next, lobby)
{
    waiter& producer = make(5);
    room.enter(producer, bounds);
    BOOST_TEST(!room.next_with_room(bounds, {100, 1}, 4));
    BOOST_TEST(room.next_with_room(bounds, {100, 1}, 5) == &producer);

    const limits no_queue{1, 1, 0}; // its task must have started
    BOOST_TEST(!room.next_with_room(no_queue, {100, 1}, 5));
    BOOST_TEST(room.next_with_room(no_queue, {100, 1}, 6) == &producer);
}

BOOST_FIXTURE_TEST_CASE(one_with_an_allowance_does_not_stand_in_line, lobby)
{
    waiter &in_line = make(20), &flooder = make(21);
    flooder.allowance = 10;
    room.enter(in_line, bounds);
    room.enter(flooder, bounds);
    BOOST_TEST((room.is_full_for_room(spillway::priority::normal, 1) &&
                !room.is_full_for_room(spillway::priority::normal, 2)));
    BOOST_TEST(room.for_room() == 2U);
    BOOST_TEST(!room.next_with_room(bounds, {17, 1}, 0));
    BOOST_TEST(room.next_with_room(bounds, {16, 1}, 0) == &flooder);
}

BOOST_FIXTURE_TEST_CASE(a_thread_is_not_looked_at_until_the_queue_is_half_empty, lobby)
{
    waiter &thread = make(20), &flooder = make(21), &early = make(1);
    thread.is_thread = flooder.is_thread = early.is_thread = true;
    flooder.allowance = early.allowance = 10;
    room.enter(thread, bounds);
    BOOST_TEST(room.alert_ticket() == 17U);
    room.enter(flooder, bounds);
    BOOST_TEST(room.alert_ticket() == 13U);
    room.enter(early, bounds);
    BOOST_TEST(room.alert_ticket() == 0U);
}

BOOST_FIXTURE_TEST_CASE(jobs_know_their_waiters_and_only_they_can_be_refused, lobby)
{
    waiter &handler = make(5), &for_room = make(6), &for_permit = make(0);
    for_room.owner = &job;
    for_permit.owner = &other_job;
    for_permit.wants_permit = true;
    for (waiter* each : {&handler, &for_room, &for_permit})
        room.enter(*each, bounds);
    BOOST_TEST((job.room_waiter == &for_room && other_job.permit_waiter == &for_permit));
    BOOST_TEST((room.for_room() == 2 && room.for_permit() == 1));
    BOOST_TEST(room.next_for_permit() == &for_permit);

    for (waiter* each : {&for_permit, &for_room}) {
        BOOST_TEST(room.next_refusable() == each);
        room.leave(*each);
    }
    BOOST_TEST(!room.next_refusable());
    BOOST_TEST((!job.room_waiter && !other_job.permit_waiter));
}

BOOST_FIXTURE_TEST_CASE(the_earliest_deadline_passes_first, lobby)
{
    waiter &patient = make(5), &late = make(6), &soon = make(7);
    late.deadline = start + 2s;
    soon.deadline = start + 1s;
    for (waiter* each : {&patient, &late, &soon})
        room.enter(*each, bounds);
    for (waiter* each : {&soon, &late}) {
        BOOST_TEST(!room.next_overdue(each->deadline - 1ns));
        BOOST_TEST(room.next_overdue(each->deadline) == each);
        room.leave(*each);
    }
    BOOST_TEST((room.next_deadline() == never));
}

BOOST_AUTO_TEST_SUITE_END()
