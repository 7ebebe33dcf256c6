// SPDX-License-Identifier: BSL-1.0

// The code in docs/queues.md.

#include "support/scenarios.hpp"

BOOST_AUTO_TEST_SUITE(queues_page)

BOOST_AUTO_TEST_CASE(growth_and_refusal)
{
    const support::gate blocked;
    const auto make_thumbnail = blocked.task();

    spillway::pool cpu({
        .core_threads = 2,
        .max_threads = 8,
        .queue = spillway::bounded(100, spillway::reject),
    });
    int refused = 0;
    for (int image = 0; image < 200; ++image) {
        if (!cpu.try_post(make_thumbnail))
            ++refused;
    }

    BOOST_TEST(blocked.await(8));
    BOOST_TEST(cpu.stats().queued == 100U);
    BOOST_TEST(refused == 92);
    BOOST_TEST(cpu.submit(spillway::caller_runs, support::nothing).is_ready());
    blocked.open();
}

BOOST_AUTO_TEST_CASE(a_handler_that_retries)
{
    spillway::pool spare(1);
    const auto try_elsewhere = [&](spillway::task refused, spillway::pool&) {
        if (!spare.try_post(std::move(refused)))
            refused(); // NOLINT(bugprone-use-after-move): a refusal leaves it intact
    };
    spillway::pool db({.queue = spillway::synchronous(spillway::hand_to(try_elsewhere))});

    const support::gate blocked;
    support::fill(db, blocked);
    const auto is_on_spare = [&] { return spare.get_executor().running_in_this_thread(); };
    BOOST_TEST(db.submit(is_on_spare).get());
    spare.close();
    BOOST_TEST(!db.submit(is_on_spare).get());
}

BOOST_AUTO_TEST_SUITE_END()
