// SPDX-License-Identifier: BSL-1.0

// Which value of a `worker_local` a task gets, and how long that lives.

#include "support/scenarios.hpp"

#include <spillway/spillway.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(worker_values)

using namespace spillway;
using namespace support;

BOOST_AUTO_TEST_CASE(a_nested_task_never_gets_a_value_that_an_outer_one_has_used)
{
    for (const queue_options& queue :
         {unbounded(), synchronous(caller_runs),
          synchronous(hand_to([](task refused, pool&) { refused(); }))}) {
        int made = 0;
        pool db(one_thread(queue));
        const worker_local<int> link(db, [&] { return ++made; });
        const auto nested = [&](auto task) { return db.submit(task).get(); };
        const auto use = [&] { return std::to_string(*link); };
        const auto outer = [&] {
            std::string seen = nested(use); // the outer task has none yet
            seen += use();
            seen += nested([&] {
                const std::string own = use();
                return own + nested(use);
            });
            seen += nested(use);
            return seen + use();
        };
        for (int round = 0; round < 2; ++round) {
            BOOST_TEST(db.submit(outer).get() == "112321");
            db.wait_idle();
        }
    }
}

BOOST_AUTO_TEST_CASE(the_values_of_a_destroyed_worker_local_go_each_on_its_own_thread)
{
    for (const std::size_t core : {0U, 4U}) {
        std::atomic<std::size_t> gone_at_home = 0;
        pool db({.core_threads = core, .max_threads = 4, .queue = synchronous(reject)});
        const auto make = [&] {
            return on_destruction([&, home = std::this_thread::get_id()] {
                gone_at_home += home == std::this_thread::get_id() ? 1 : 0;
            });
        };
        for (std::size_t round = 1; round <= 5; ++round) {
            {
                meeting all(4);
                const worker_local<std::shared_ptr<void>> link(db, make);
                for (int i = 0; i < 4; ++i)
                    db.submit([&] { return all.attend() && !*link; });
                db.wait_idle();
            }
            BOOST_REQUIRE(eventually([&] { return gone_at_home == 4 * round; }));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_running_task_keeps_the_value_of_a_destroyed_worker_local)
{
    std::atomic<bool> is_gone = false;
    pool db(1);
    std::optional<worker_local<std::shared_ptr<void>>> link;
    link.emplace(db, [&] { return on_destruction([&] { is_gone = true; }); });
    const auto use_and_destroy = [&] {
        link->get();
        link.reset();
        return is_gone.load();
    };
    BOOST_TEST(!db.submit(use_and_destroy).get());
    BOOST_TEST(eventually([&] { return is_gone.load(); }));
}

BOOST_AUTO_TEST_SUITE_END()
