// SPDX-License-Identifier: BSL-1.0

// The ways round a pool's bound, each of which has a limit.

#include "support/awaiting.hpp"
#include "support/scenarios.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/post.hpp>
#include <boost/test/unit_test.hpp>

#include <future>

BOOST_AUTO_TEST_SUITE(pool_bound)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(another_pools_worker_waits_only_while_the_excess_is_at_max_waiting)
{
    pool io(1);
    options settings = one_thread(bounded(1, reject));
    settings.max_waiting = 3;
    pool db(settings);
    std::jthread patient;
    const gate first, rest;
    asio::post(db, first.task());
    asio::post(db, rest.task());

    auto posted = io.submit([&] {
        for (int i = 0; i < 4; ++i)
            asio::post(db, rest.task());
    });
    BOOST_REQUIRE(reaches(db, &pool_stats::waiting, 1));
    BOOST_TEST(db.stats().over_bound == 3U);
    patient = std::jthread([&] { db.submit(wait_for_room, nothing); });
    BOOST_REQUIRE(reaches(db, &pool_stats::waiting, 2));

    first.open();
    BOOST_TEST(ending_of(posted) == "ok");
    BOOST_TEST(db.stats().over_bound == 3U);
    BOOST_TEST(db.stats().waiting == 1U);
    check_accounts(db);
}

BOOST_AUTO_TEST_CASE(pools_that_post_to_each_other_past_their_allowance_do_not_deadlock)
{
    options settings = one_thread(bounded(1, reject));
    settings.max_waiting = 2;
    meeting both(2);
    pool a(settings), b(settings);
    const auto flood = [&both](pool& target) {
        return [&] {
            both.attend();
            for (int i = 0; i < 20; ++i)
                asio::post(target, nothing);
        };
    };
    auto from_a = a.submit(flood(b)), from_b = b.submit(flood(a));
    BOOST_TEST(ending_of(from_a) == "ok");
    BOOST_TEST(ending_of(from_b) == "ok");
}

BOOST_AUTO_TEST_CASE(one_blocked_worker_among_others_is_no_cycle)
{
    pool a(2);
    pool b({.core_threads = 2, .queue = bounded(1, wait_for_room)});
    const gate on_a, on_b;
    b.submit([&] { a.submit(on_a.task()).get(); });
    b.submit(on_b.task());
    b.submit(nothing);
    BOOST_REQUIRE(reaches(b, &pool_stats::blocked, 1));

    a.submit([&] { b.submit(nothing); });
    BOOST_TEST(reaches(b, &pool_stats::waiting, 1));
    BOOST_TEST(b.stats().queued_over_bound == 0U);
    on_a.open();
    on_b.open();
    a.join();
    b.join();
}

BOOST_AUTO_TEST_CASE(a_wait_for_the_very_task_that_posts_is_a_cycle_though_its_pool_has_room)
{
    pool a(2);
    pool b(one_thread(synchronous(wait_for_room)));
    const auto post_back = [&] { b.submit(nothing); };
    BOOST_TEST(ending_of(b.submit([&] { a.submit(post_back).get(); })) == "ok");
    b.wait_idle();
    const auto blocking = asio::require(a.get_executor(), asio::execution::blocking.always);
    BOOST_TEST(ending_of(b.submit([&] { blocking.execute(post_back); })) == "ok");
    b.wait_idle();
    const auto post_and_wait = [&] {
        asio::post(a, post_back);
        a.wait_idle();
    };
    BOOST_TEST(ending_of(b.submit(post_and_wait)) == "ok");
    BOOST_TEST(b.stats().queued_over_bound == 3U);
}

BOOST_AUTO_TEST_CASE(the_members_post_and_dispatch_meet_the_bound)
{
    pool worker(one_thread(bounded(1, caller_runs)));
    const gate blocked;
    fill(worker, blocked);
    worker.post(nothing);
    worker.dispatch(nothing);
    BOOST_TEST(worker.stats().caller_ran == 2U);
}

BOOST_AUTO_TEST_CASE(a_stopped_pool_that_is_flooded_says_so_once_and_keeps_the_handlers)
{
    error_log errors;
    std::size_t ran = 0;
    pool worker({.core_threads = 1, .queue = bounded(50, reject), .on_error = errors.handler()});
    for (std::size_t stops = 1; stops <= 2; ++stops) {
        worker.stop();
        for (int i = 0; i < 2000; ++i) {
            asio::post(worker, [&] { ++ran; });
            if (i == 49)
                BOOST_TEST(errors.count() == stops - 1);
        }
        BOOST_TEST(errors.count("stopped, but is being flooded") == stops);
        worker.restart();
        worker.wait_idle();
        BOOST_TEST(ran == 2000 * stops);
    }
}

BOOST_AUTO_TEST_CASE(a_call_from_the_last_calls_handler_finds_its_place_free)
{
    transcript heard;
    pool db(one_thread(synchronous(reject)));
    db.async_offer(nothing, [&](const auto&, const auto&) {
        db.async_offer(nothing, heard.handler());
        heard.add(db.try_post(nothing) ? "two" : "one");
    });
    BOOST_TEST(heard.await(2) == "one ok");
}

BOOST_AUTO_TEST_CASE(a_pool_that_can_grow_does_not_count_on_a_worker_in_a_handler)
{
    pool db({.core_threads = 1, .max_threads = 2, .queue = synchronous(reject)});
    db.submit(nothing).get();
    db.wait_idle();
    const gate blocked;
    db.async_submit(nothing, [wait = blocked.task()](const auto&) { wait(); });
    BOOST_REQUIRE(blocked.await(1));
    BOOST_TEST(db.stats().active == 1U);
    check_accounts(db);
    BOOST_TEST(ending_of(db.submit(nothing)) == "ok");
}

BOOST_AUTO_TEST_SUITE_END()
