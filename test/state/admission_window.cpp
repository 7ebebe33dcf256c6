// SPDX-License-Identifier: BSL-1.0

#include "state/admission_window.hpp"

#include <boost/test/unit_test.hpp>

#include <random>

BOOST_AUTO_TEST_SUITE(admission_windows)

using namespace spillway;
using namespace spillway::detail;

constexpr limits two_and_three{.core_threads = 2, .max_threads = 2, .capacity = 3};

int admitted_in_a_row(admission_window& window)
{
    int ticket = 0;
    while (ticket < 100 && window.admits(ticket, [] { return 0U; }))
        ++ticket;
    return ticket;
}

BOOST_AUTO_TEST_CASE(it_admits_only_while_it_is_open)
{
    admission_window window;
    BOOST_TEST(admitted_in_a_row(window) == 0);
    window.open(two_and_three, {0, 2, 2}, true);
    BOOST_TEST(admitted_in_a_row(window) == 5);
    window.close();
    BOOST_TEST(admitted_in_a_row(window) == 0);
    BOOST_TEST(window.peak_backlog() == 3U);
}

BOOST_AUTO_TEST_CASE(workers_that_may_be_busy_give_no_room)
{
    admission_window window;
    window.open(two_and_three, {0, 2, 2}, false);
    BOOST_TEST(admitted_in_a_row(window) == 3);
}

BOOST_AUTO_TEST_CASE(below_the_peak_it_reads_the_count_once)
{
    admission_window window;
    window.note_backlog(3);
    window.open(two_and_three, {0, 2, 2}, true);
    int readings = 0;
    for (std::uint64_t ticket = 0; ticket < 5; ++ticket) {
        BOOST_TEST(window.admits(ticket, [&] {
            ++readings;
            return 0U;
        }));
    }
    BOOST_TEST(readings == 1);
}

BOOST_AUTO_TEST_CASE(it_agrees_with_the_rules_of_growth)
{
    for (unsigned seed = 0; seed < 500; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        std::mt19937 random(seed);
        const std::size_t most = 1 + random() % 4;
        const limits bounds{random() % (most + 1), most, random() % 5, random() % 2 == 0,
                            random() % 2 == 0};
        admission_window window;
        load now;
        bool are_free = false;
        std::uint64_t tickets = 0, peak = 0;
        for (int step = 0; step < 60; ++step) {
            if (step % 20 == 0) {
                now.threads = random() % (most + 1);
                now.workers = now.threads + random() % 2;
                are_free = random() % 2 == 0;
                window.open(bounds, now, are_free);
            }
            if (now.tasks > 0 && random() % 5 < 2) {
                --now.tasks;
                continue;
            }
            load at_worst = now;
            at_worst.workers = are_free ? now.workers : 0;
            const bool is_plain = at_worst.has_room(bounds) && !needs_thread(bounds, at_worst);
            BOOST_REQUIRE(window.admits(tickets, [&] { return tickets - now.tasks; }) == is_plain);
            if (is_plain) {
                ++tickets;
                ++now.tasks;
                peak = std::max(peak, now.backlog());
            }
            BOOST_REQUIRE(window.peak_backlog() == peak);
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
