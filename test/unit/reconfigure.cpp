// SPDX-License-Identifier: BSL-1.0

// Changing the limits of a pool that is in use.

#include "support/scenarios.hpp"

BOOST_AUTO_TEST_SUITE(pool_reconfigure)

using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(a_bad_change_is_refused_whole)
{
    pool workers({.core_threads = 2, .max_threads = 4, .queue = bounded(5, reject)});
    const std::pair<const char*, reconfiguration> cases[] = {
        {"core_threads (5)", {.core_threads = 5, .keep_alive = 1s}},
        {"max_threads (0)", {.core_threads = 0, .max_threads = 0}},
        {"keep_alive (-1s)", {.core_threads = 1, .keep_alive = -1s, .queue = bounded(9, discard)}},
        {"can never be reached", {.queue = unbounded()}},
    };
    for (const auto& bad : cases)
        BOOST_TEST(mentions(result_of([&] { workers.reconfigure(bad.second); }), bad.first));
    const options kept = workers.settings();
    BOOST_TEST(kept.core_threads.value() == 2U);
    BOOST_TEST(kept.max_threads.value() == 4U);
    BOOST_TEST((kept.keep_alive == 60s));
    BOOST_TEST(kept.queue.capacity().value() == 5U);
}

BOOST_AUTO_TEST_CASE(growing_takes_effect_at_once_on_the_backlog)
{
    pool workers(one_thread(bounded(10, reject)));
    const gate blocked;
    fill(workers, blocked);
    workers.reconfigure({.core_threads = 4, .max_threads = 8});
    BOOST_TEST(workers.stats().threads == 4U);
    BOOST_TEST(blocked.await(4));

    // The backlog no longer fits, which is when a pool goes above its core.
    workers.reconfigure({.queue = bounded(5, reject)});
    BOOST_TEST(workers.stats().threads == 6U);
    BOOST_TEST(blocked.await(6));
}

BOOST_AUTO_TEST_CASE(shrinking_interrupts_nothing_and_drops_nothing)
{
    pool workers({.core_threads = 4, .queue = bounded(10, discard_oldest)});
    const gate blocked;
    fill(workers, blocked);
    workers.reconfigure({.core_threads = 1, .max_threads = 1, .queue = bounded(2, reject)});
    BOOST_TEST(workers.stats().active == 4U);
    BOOST_TEST(workers.stats().over_bound == 8U);
    BOOST_TEST(!workers.try_post(nothing));
    blocked.open();
    workers.wait_idle();
    BOOST_TEST(workers.stats().completed == 14U);
    BOOST_TEST(reaches(workers, &pool_stats::threads, 1));
}

BOOST_AUTO_TEST_CASE(idle_threads_obey_a_lower_max_or_a_shorter_keep_alive)
{
    for (const reconfiguration& change : {reconfiguration{.core_threads = 1, .max_threads = 1},
                                          reconfiguration{.core_threads = 1, .keep_alive = 1ms}}) {
        pool workers({.core_threads = 3, .max_threads = 5, .queue = synchronous(reject)});
        {
            const gate blocked;
            fill(workers, blocked);
        }
        workers.wait_idle();
        workers.reconfigure(change);
        BOOST_TEST(reaches(workers, &pool_stats::threads, 1));
    }
}

BOOST_AUTO_TEST_CASE(a_new_capacity_and_policy_apply_to_the_next_task)
{
    pool worker(one_thread(bounded(100, reject)));
    {
        const gate earlier;
        fill(worker, earlier);
    }
    worker.wait_idle();
    const gate blocked;
    BOOST_TEST(worker.try_post(blocked.task()));
    worker.reconfigure({.queue = synchronous(discard)});
    BOOST_TEST(ending_of(worker.submit(nothing)) == "dropped");
    worker.reconfigure({.queue = bounded(1, caller_runs)});
    BOOST_TEST(!worker.submit(nothing).is_ready());
    BOOST_TEST(worker.submit(nothing).is_ready());
}

BOOST_AUTO_TEST_CASE(nobody_sees_half_of_a_change)
{
    pool workers(one_thread(bounded(1, caller_runs)));
    const auto keep_changing = [&](const std::stop_token& stop) {
        for (std::size_t i = 0; !stop.stop_requested(); ++i) {
            const std::size_t size = 1 + i % 4;
            workers.reconfigure({size, size, 1s, bounded(size, caller_runs)});
        }
    };
    const std::jthread first(keep_changing), second(keep_changing);
    for (int i = 0; i < 2000; ++i) {
        boost::asio::post(workers, nothing);
        const pool_stats s = workers.stats();
        BOOST_REQUIRE((s.core_threads == s.max_threads && s.capacity == s.max_threads));
        const options now = workers.settings();
        BOOST_REQUIRE((now.core_threads == now.queue.capacity()));
    }
}

BOOST_AUTO_TEST_SUITE_END()
