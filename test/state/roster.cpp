// SPDX-License-Identifier: BSL-1.0

#include "state/roster.hpp"

#include <boost/test/unit_test.hpp>

#include <deque>
#include <random>
#include <vector>

BOOST_AUTO_TEST_SUITE(rosters)

using namespace spillway;
using namespace spillway::detail;
using namespace std::chrono_literals;

using enum activity;

constexpr time_point start{1h};

struct staffed
{
    worker_state& add(activity doing, bool for_io = false)
    {
        all.reserve(for_io);
        worker_state& added = states.emplace_back();
        all.add(added, start);
        all.move(added, doing);
        return added;
    }

    std::deque<worker_state> states; // they must outlive the roster's lists
    roster all;
};

BOOST_FIXTURE_TEST_CASE(a_thread_for_io_adds_no_slot_for_tasks_until_it_is_promoted, staffed)
{
    worker_state& first = add(polling);
    worker_state& for_io = add(polling, true);
    BOOST_TEST(all.has_task_slot(8));
    all.move(for_io, searching); // either may take the one slot
    BOOST_TEST(!all.has_task_slot(8));
    BOOST_TEST(all.promote());
    BOOST_TEST(!all.promote());
    BOOST_TEST(all.has_task_slot(8));

    all.move(for_io, polling);
    all.move(first, working);
    BOOST_TEST(!all.has_task_slot(1));
}

BOOST_FIXTURE_TEST_CASE(only_a_spare_thread_of_the_pools_own_retires, staffed)
{
    limits bounds{.core_threads = 1, .max_threads = 2, .keep_alive = 5s};
    const worker_state& own = add(parked);
    worker_state& guest = states.emplace_back();
    guest.is_attached = true;
    all.add(guest, start);
    BOOST_TEST((all.retirement_time(own, bounds) == never));
    bounds.core_threads_retire = true;
    BOOST_TEST((all.retirement_time(own, bounds) == start + 5s));
    BOOST_TEST((all.retirement_time(guest, bounds) == never));
    bounds.core_threads_retire = false;
    add(parked);
    BOOST_TEST((all.retirement_time(own, bounds) == start + 5s));
}

BOOST_FIXTURE_TEST_CASE(a_summoned_poller_is_awaited_while_it_may_be_asleep, staffed)
{
    worker_state &poller = add(polling), &at_work = add(working);
    all.summon(at_work);
    BOOST_TEST((at_work.is_summoned() && !all.awaits_poller()));
    all.summon(poller);
    BOOST_TEST(all.awaits_poller());
    poller.shown.in_io_handler = true;
    BOOST_TEST(!all.awaits_poller());
    poller.shown.in_io_handler = false;
    all.note_answer(poller);
    BOOST_TEST(!all.awaits_poller());

    all.summon(poller);
    all.stop_awaiting();
    BOOST_TEST((poller.is_summoned() && !all.awaits_poller()));
    all.move(poller, busy);
    BOOST_TEST(all.is_consistent());
}

BOOST_FIXTURE_TEST_CASE(in_a_stall_every_poller_in_the_reactor_is_in_a_handler, staffed)
{
    add(polling).shown.in_io_handler = true;
    add(polling).shown.in_reactor = true;
    add(polling);
    BOOST_TEST(all.pollers_in_handlers(false) == 1U);
    BOOST_TEST(all.pollers_in_handlers(true) == 2U);
}

BOOST_AUTO_TEST_CASE(the_poller_that_stays_is_the_newest_or_the_active_one)
{
    for (const bool prefers_active : {false, true}) {
        staffed pool;
        worker_state &active = pool.add(polling), &newest = pool.add(polling);
        ++active.shown.io_completed;
        pool.all.dismiss_pollers(1, prefers_active);
        BOOST_TEST(newest.is_summoned() == prefers_active);
        BOOST_TEST(active.is_summoned() == !prefers_active);
    }
}

BOOST_FIXTURE_TEST_CASE(a_review_finds_a_worker_in_the_same_handler_as_before, staffed)
{
    worker_state& poller = add(polling);
    poller.shown.in_io_handler = true;
    BOOST_TEST(!all.review(start + 1s));
    BOOST_TEST(all.review(start + 2s));
    BOOST_TEST((poller.in_io_handler_since == start + 1s && poller.idle_since == start));

    ++poller.shown.io_failed;
    BOOST_TEST(!all.review(start + 3s));
    BOOST_TEST((poller.idle_since == start + 3s));
    poller.shown.in_io_handler = false;
    BOOST_TEST(!all.review(start + 4s));
    BOOST_TEST((poller.in_io_handler_since == never));
}

// Keeps plain lists beside a roster, and counts them afresh each time.
struct modelled : staffed
{
    void take_step(std::mt19937& random)
    {
        const bool heads = random() % 2 == 0;
        switch (random() % 8) {
        case 0:
            all.reserve(heads);
            ++reserved;
            for_io += heads ? 1 : 0;
            break;
        case 1: end_reservation(heads); break;
        case 2:
            if (heads)
                join(true);
            break;
        case 3:
            BOOST_REQUIRE(all.unpark() == (sleepers.empty() ? nullptr : sleepers.back()));
            if (!sleepers.empty()) {
                BOOST_REQUIRE(sleepers.back()->doing == polling);
                sleepers.pop_back();
            }
            break;
        default:
            if (!present.empty()) {
                worker_state& chosen = *present[random() % present.size()];
                change(chosen, static_cast<activity>(random() % (static_cast<int>(leaving) + 1)));
            }
        }
    }

    void end_reservation(bool has_started)
    {
        if (reserved == 0)
            return;
        --reserved;
        if (has_started)
            return join(false);
        all.cancel_reservation();
        for_io -= for_io > 0 ? 1 : 0;
    }

    void join(bool is_attached)
    {
        present.push_back(&states.emplace_back());
        present.back()->is_attached = is_attached;
        all.add(*present.back(), start);
    }

    void change(worker_state& member, activity next)
    {
        if (member.doing == leaving) {
            all.remove(member);
            std::erase(present, &member);
            return;
        }
        all.move(member, next);
        std::erase(sleepers, &member);
        if (next == parked)
            sleepers.push_back(&member);
        if (next == leaving && !member.is_attached && for_io > 0)
            --for_io;
    }

    void compare() const
    {
        std::size_t own = reserved, guests = 0;
        for (const worker_state* member : present)
            (member->is_attached ? guests : own) += member->doing == leaving ? 0 : 1;
        BOOST_REQUIRE(all.is_consistent());
        BOOST_REQUIRE(all.present() == present.size() + reserved);
        BOOST_REQUIRE(all.workers() == own + guests && all.own_threads() == own);
        BOOST_REQUIRE(all.task_threads() == own - for_io);
        BOOST_REQUIRE(all.task_workers() == own + guests - for_io);
        for (const activity doing : {busy, polling, searching, working, parked, leaving}) {
            BOOST_REQUIRE(std::cmp_equal(all.count(doing),
                                         std::ranges::count(present, doing, &worker_state::doing)));
        }
    }

    std::vector<worker_state*> present, sleepers;
    std::size_t reserved = 0, for_io = 0;
};

BOOST_AUTO_TEST_CASE(it_agrees_with_plain_lists)
{
    for (unsigned seed = 0; seed < 50; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        std::mt19937 random(seed);
        modelled pool;
        for (int step = 0; step < 200; ++step) {
            pool.take_step(random);
            pool.compare();
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
