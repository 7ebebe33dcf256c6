// SPDX-License-Identifier: BSL-1.0

// What the options default to, and which ones are refused.

#include "support/scenarios.hpp"

#include <spillway/cpu_count.hpp>

BOOST_AUTO_TEST_SUITE(pool_options)

using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

template <class Call>
void check_invalid(const std::string& field_and_value, Call call)
{
    BOOST_TEST_CONTEXT(field_and_value)
    {
        BOOST_CHECK_EXCEPTION(call(), std::invalid_argument, [&](const std::exception& error) {
            return mentions(error.what(), field_and_value);
        });
    }
}

const auto minus_one = static_cast<std::size_t>(-1);

BOOST_AUTO_TEST_CASE(nonsense_is_refused_naming_the_field_and_the_value)
{
    const queue_options queue = bounded(1, reject);
    const std::pair<std::string, options> cases[] = {
        {"core_threads (9)", {.core_threads = 9, .max_threads = 8, .queue = queue}},
        {"core_threads (-1)", {.core_threads = minus_one, .queue = queue}},
        {"max_threads (0)", {.max_threads = 0, .queue = queue}},
        {"max_threads (-1)", {.max_threads = minus_one, .queue = queue}},
        {"max_threads (4294967295)", {.max_threads = static_cast<unsigned>(-1), .queue = queue}},
        {"keep_alive (-5s)", {.keep_alive = -5s, .queue = queue}},
        {"keep_alive (-1ns)", {.keep_alive = -1ns, .queue = queue}},
        {"max_waiting (-1)", {.queue = queue, .max_waiting = minus_one}},
        {"permits (0)", {.queue = queue, .permits = 0}},
        {"max_queue_time (0s)", {.queue = queue, .max_queue_time = 0s}},
        {"shutdown_grace (-20ms)", {.queue = queue, .shutdown_grace = -20ms}},
        {"stack_size (100)", {.queue = queue, .stack_size = 100}},
        {"stack_size (-1)", {.queue = queue, .stack_size = minus_one}},
        {"niceness (20)", {.queue = queue, .niceness = 20}},
        {"niceness (-21)", {.queue = queue, .niceness = -21}},
        {"max_threads (8) can never", {.core_threads = 2, .max_threads = 8, .queue = unbounded()}},
    };
    for (const auto& bad : cases) {
        check_invalid(bad.first, [&] { validate(bad.second); });
        check_invalid(bad.first, [&] { const pool refused(bad.second); });
        check_invalid(bad.first, [&] { const pool refused(bad.second, held); });
    }
    check_invalid("(-1)", [] { const pool refused(minus_one); });
    check_invalid("(0)", [] { const pool refused(0, held); });
}

BOOST_AUTO_TEST_CASE(nonsense_queues_and_policies_are_refused)
{
    check_invalid("capacity (0)", [] { bounded(0, reject); });
    check_invalid("capacity (-1)", [] { bounded(minus_one, reject); });
    check_invalid("wait_for_room_up_to (-1ms)", [] { wait_for_room_up_to(-1ms); });
    check_invalid("spill_to (empty)", [] { spill_to({}); });
    check_invalid("hand_to (empty)", [] { hand_to({}); });
    check_invalid("needs an argument", [] { return policy(policy::kind::spill_to); });
    check_invalid("task (empty)", [] { return pool(1).try_post(task()); });
}

BOOST_AUTO_TEST_CASE(the_queue_has_no_default)
{
    BOOST_TEST(!std::is_default_constructible_v<queue_options>);
    BOOST_TEST(!std::is_default_constructible_v<options>);
}

BOOST_AUTO_TEST_CASE(thread_counts_that_are_left_out_are_filled_in)
{
    const auto check = [](const pool& made, std::size_t core, std::size_t most) {
        BOOST_TEST(made.settings().core_threads.value() == core);
        BOOST_TEST(made.settings().max_threads.value() == most);
    };
    const std::size_t cpus = available_cpus();
    check(pool({.queue = unbounded()}), cpus, cpus);
    check(pool({.max_threads = 1, .queue = unbounded()}), 1, 1);
    check(pool({.core_threads = 5, .queue = unbounded()}), 5, 5);
    check(pool({.core_threads = 0, .queue = unbounded()}), 0, 1);
    check(pool(), 2 * cpus, 2 * cpus);
    check(pool(3), 3, 3);
    BOOST_TEST(!pool(1).stats().capacity);
}

BOOST_AUTO_TEST_CASE(the_extremes_of_each_time_limit_work)
{
    for (const duration limit : {duration::zero(), duration::max()}) {
        pool workers({.core_threads = 0,
                      .max_threads = 2,
                      .keep_alive = limit,
                      .queue = bounded(1, wait_for_room_up_to(limit)),
                      .shutdown_grace = limit});
        // The watchdog finds this handler, so it too does its arithmetic on the limits.
        const gate reached;
        reached.open();
        boost::asio::post(static_cast<boost::asio::io_context&>(workers), reached.task());
        BOOST_REQUIRE(reached.await(1));
        BOOST_TEST(ending_of(workers.submit(nothing)) == "ok");
        BOOST_TEST(workers.join_for(std::chrono::hours::max()));
    }
}

BOOST_AUTO_TEST_SUITE_END()
