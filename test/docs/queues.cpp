// SPDX-License-Identifier: BSL-1.0

// The code in docs/queues.md.

#include "support/scenarios.hpp"

BOOST_AUTO_TEST_SUITE(queues_page)

using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(growth_and_refusal)
{
    spillway::pool cpu({
        .name = "cpu",
        .core_threads = 2,
        .max_threads = 8,
        .keep_alive = 30s,
        .queue = spillway::bounded(100, spillway::reject),
    });
    const support::gate blocked;
    support::fill(cpu, blocked);
    BOOST_TEST(cpu.stats().queued == 100U);

    const auto thumbnail = support::nothing;
    auto result = cpu.submit(spillway::caller_runs, thumbnail);
    BOOST_TEST(result.is_ready());

    cpu.reconfigure({.max_threads = 16, .queue = spillway::bounded(50, spillway::reject)});
    BOOST_TEST(blocked.await(16));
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
