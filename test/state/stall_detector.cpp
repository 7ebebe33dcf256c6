// SPDX-License-Identifier: BSL-1.0

#include "state/stall_detector.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(stall_detection)

using namespace spillway;
using namespace spillway::detail;
using namespace std::chrono_literals;

using advice = stall_detector::advice;

constexpr time_point sent{1h};
constexpr time_point overdue = sent + stall_detector::late;

struct probing : stall_detector
{
    probing() { BOOST_TEST((review(sent, true, 2) == advice::send_probe)); }
};

BOOST_AUTO_TEST_CASE(with_no_io_there_is_no_probe_and_no_lag)
{
    probing stalls;
    stalls.probe_arrived(overdue, 1, 2);
    BOOST_TEST((stalls.review(overdue, false, 2) == advice::none));
    BOOST_TEST(!stalls.is_probing());
    BOOST_TEST((stalls.lag(overdue) == 0s && stalls.busy_workers() == 0));
}

BOOST_AUTO_TEST_CASE(a_late_probe_is_a_stall_and_asks_for_one_more_poller)
{
    probing stalls;
    BOOST_TEST((stalls.review(overdue - 1ns, true, 2) == advice::none));
    BOOST_TEST(!stalls.has_stalled());
    BOOST_TEST((stalls.review(overdue, true, 2) == advice::find_worker));
    BOOST_TEST(stalls.has_stalled());
    BOOST_TEST(stalls.needed_pollers() == 3U);
}

BOOST_AUTO_TEST_CASE(the_probes_delay_is_the_lag)
{
    probing stalls;
    BOOST_TEST((stalls.lag(sent + 3ms) == 3ms));
    stalls.probe_arrived(sent + 4ms, 0, 2);
    BOOST_TEST((stalls.lag(sent + 1s) == 4ms));
    BOOST_TEST((stalls.review(sent + 1s, true, 2) == advice::send_probe));
    BOOST_TEST((stalls.lag(sent + 1s) == 4ms));
}

BOOST_AUTO_TEST_CASE(a_slow_probe_among_handlers_shows_that_all_were_busy)
{
    const auto busy = [](duration lag, std::size_t served) {
        probing stalls;
        stalls.probe_arrived(sent + lag, served, 4);
        return stalls.busy_workers();
    };
    BOOST_TEST(busy(999us, 1) == 1U);
    BOOST_TEST(busy(1ms, 1) == 4U);
    BOOST_TEST(busy(1ms, 0) == 0U);
}

BOOST_AUTO_TEST_CASE(time_without_io_or_while_held_does_not_count)
{
    probing idle, resumed;
    for (probing* each : {&idle, &resumed})
        each->review(overdue, true, 2);
    idle.review(sent + 1s, false, 2);
    resumed.resume(sent + 1s);
    for (probing* each : {&idle, &resumed}) {
        BOOST_TEST(!each->has_stalled());
        BOOST_TEST((each->review(sent + 1001ms, true, 2) == advice::none));
    }
}

BOOST_AUTO_TEST_CASE(extra_pollers_outlast_the_stall_by_a_second_or_the_keep_alive)
{
    for (const duration keep_alive : {duration(50ms), duration::max()}) {
        probing stalls;
        stalls.review(overdue, true, 2);
        const time_point end =
            overdue + std::min(keep_alive, stall_detector::memory) + stall_detector::late;
        stalls.forget_stall(end, keep_alive); // it is still stalled
        stalls.probe_arrived(overdue, 0, 2);
        stalls.forget_stall(end - 1ns, keep_alive);
        BOOST_TEST(stalls.is_active(end));
        stalls.forget_stall(end, keep_alive);
        BOOST_TEST(stalls.needed_pollers() == 0U);
    }
}

BOOST_AUTO_TEST_CASE(io_keeps_it_active_for_a_while)
{
    stall_detector stalls;
    BOOST_TEST(!stalls.is_active(sent));
    stalls.note_io(sent);
    BOOST_TEST(stalls.is_active(sent + stall_detector::memory - 1ns));
    BOOST_TEST(!stalls.is_active(sent + stall_detector::memory));
}

BOOST_AUTO_TEST_SUITE_END()
