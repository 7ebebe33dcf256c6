// SPDX-License-Identifier: BSL-1.0

// The bound in time, the forecast and adaptive growth, in a real pool. test/state has their rules.

#include "support/awaiting.hpp"

#include <spillway/future.hpp>

#include <boost/asio/detached.hpp>

#include <latch>

BOOST_AUTO_TEST_SUITE(overload)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace support;
using spillway::bounded, spillway::deadline, spillway::growth_order, spillway::pool,
    spillway::reject;

spillway::options adaptive(std::size_t most, spillway::queue_options queue = spillway::unbounded())
{
    return {.max_threads = most, .queue = std::move(queue), .growth = growth_order::adaptive};
}

// With a task that is stuck, so that the measured rate falls to nothing.
void await_no_room(const pool& stalled)
{
    BOOST_REQUIRE(eventually([&] { return stalled.stats().capacity == 0U; }));
}

BOOST_AUTO_TEST_CASE(bad_settings_name_their_field)
{
    const auto says = [](const char* text, auto call) {
        const std::string message = result_of(call);
        BOOST_TEST(message.find(text) != std::string::npos, message);
    };
    says("max_wait (0s)", [] { bounded(0ms, reject); });
    says("max_wait (-5ms)", [] { bounded(-5ms, reject); });
    says("capacity (0)", [] { bounded(5ms, reject, 0); });
    says("max_threads (1)",
         [] { pool({.queue = spillway::unbounded(), .growth = growth_order::adaptive}); });
    says("max_threads (3)", [] { pool(3).reconfigure({.growth = growth_order::adaptive}); });
    BOOST_TEST(!bounded(std::chrono::hours::max(), reject).max_wait().has_value());
    BOOST_TEST(*spillway::validate(adaptive(8)).core_threads == 1U);
}

BOOST_AUTO_TEST_CASE(the_count_still_caps_a_queue_that_is_bounded_in_time)
{
    pool db(one_thread(bounded(1h, reject, 3)));
    const gate held;
    fill(db, held);
    BOOST_TEST(!db.try_post([] {}));
    BOOST_TEST(db.stats().queued == 3U);
    BOOST_TEST((db.stats().max_wait == 1h));
}

BOOST_AUTO_TEST_CASE(the_bound_follows_the_time_that_tasks_take)
{
    pool db(one_thread(bounded(40ms, spillway::wait_for_room)), spillway::manual);
    const auto run = [&](int tasks, spillway::duration each) {
        for (int i = 0; i < tasks; ++i) {
            db.submit([&] { db.advance(each); });
            db.step();
        }
        db.advance(5ms);
        return db.stats().capacity.value_or(0);
    };
    const std::size_t of_slow_tasks = run(40, 10ms);
    BOOST_TEST((of_slow_tasks >= 3U && of_slow_tasks <= 4U));
    BOOST_TEST(run(2000, 100us) > 300U);
}

BOOST_AUTO_TEST_CASE(in_a_stall_a_refusing_policy_tells_only_those_who_wait)
{
    for (const spillway::policy& rule : {reject, spillway::discard, spillway::discard_oldest}) {
        transcript log, ran;
        const gate held;
        pool db(one_thread(bounded(5ms, rule)), spillway::held);
        BOOST_REQUIRE(db.try_post(held.task()));
        auto future = db.submit(ran.task("future"));
        db.async_offer(ran.task("awaited"), log.handler());
        BOOST_REQUIRE(db.try_post(ran.task("posted")));
        asio::post(db, ran.task("handler"));
        db.async_submit(ran.task("detached"), asio::detached);
        auto patient = db.submit(spillway::wait_for_room, ran.task("patient"));
        const std::jthread runner([&] { db.run(); });

        BOOST_TEST(ending_of(future) == "expired");
        BOOST_TEST(log.await(1) == "expired");
        BOOST_TEST(db.stats().queued == 4U);
        held.open();
        BOOST_TEST(ran.await(4) == "posted handler detached patient");
    }
}

BOOST_AUTO_TEST_CASE(a_pool_that_is_full_by_time_applies_each_policy)
{
    transcript log;
    pool spare(1), db(one_thread(bounded(2ms, spillway::wait_for_room)));
    const gate held;
    occupy(db, held);
    db.async_offer(log.task("queued"), log.handler());
    await_no_room(db);
    BOOST_TEST(result_of([&] { db.submit(reject, [] {}); }) == "full");
    BOOST_TEST(ending_of(db.submit(spillway::discard, [] {})) == "dropped");
    db.submit(spillway::caller_runs, log.task("caller")).get();
    db.submit(spillway::spill_to(spare.get_executor()), log.task("spilled")).get();
    db.async_offer(log.task("waited"), log.handler());
    BOOST_TEST(db.stats().waiting >= 1U);
    held.open();
    BOOST_TEST(log.await(6) == "caller spilled queued ok waited ok");
    check_accounts(db);
}

BOOST_AUTO_TEST_CASE(a_bound_in_time_can_be_set_on_a_pool_that_is_stalled)
{
    pool db(one_thread(bounded(10, reject)));
    const gate held;
    occupy(db, held);
    db.reconfigure({.queue = bounded(2ms, reject)});
    await_no_room(db);
    db.reconfigure({.queue = bounded(10, reject)});
    BOOST_TEST(*db.stats().capacity == 10U);
    BOOST_TEST(db.try_post([] {}));
}

BOOST_AUTO_TEST_CASE(a_cheap_kind_of_task_is_not_judged_by_a_dear_one)
{
    pool db(one_thread(spillway::unbounded()), spillway::manual);
    const auto offer = [&](const char* kind, spillway::duration limit, spillway::duration cost) {
        return db.submit({spillway::label(kind), deadline(limit), spillway::priority::high},
                         [&db, cost] { db.advance(cost); });
    };
    offer("lookup", 1h, 1ms);
    for (int i = 0; i < 8; ++i)
        offer("report", 1h, 1s);
    db.run_until_idle();
    db.advance(5ms);
    for (int i = 0; i < 3; ++i)
        BOOST_REQUIRE(db.try_post([] {}));

    auto dear = offer("report", 100ms, 1s);
    BOOST_TEST((dear.is_ready() && ending_of(dear) == "late"));
    auto cheap = offer("lookup", 100ms, 1ms);
    db.run_until_idle();
    BOOST_TEST(ending_of(cheap) == "ok");
}

BOOST_AUTO_TEST_CASE(behind_a_backlog_a_task_that_cannot_finish_is_refused_at_once)
{
    pool db(one_thread(spillway::unbounded()), spillway::manual);
    for (int i = 0; i < 8; ++i)
        db.submit(deadline(1h), [&] { db.advance(30ms); });
    db.run_until_idle();
    db.advance(5ms);
    auto first = db.submit(deadline(1h), [] {});
    for (int i = 0; i < 5000; ++i)
        BOOST_REQUIRE(db.try_post([] {}));
    db.submit(deadline(1min), [] {}).cancel(); // one may be let through, as a trial
    auto hopeless = db.submit(deadline(1min), [] {});
    BOOST_TEST((hopeless.is_ready() && ending_of(hopeless) == "late"));
    db.step();
    BOOST_TEST(ending_of(first) == "ok");
}

BOOST_AUTO_TEST_CASE(under_queue_first_an_expiry_adds_a_thread)
{
    for (const spillway::call_options& limit :
         {spillway::call_options(deadline(20ms)),
          spillway::call_options(spillway::expire_after(20ms))}) {
        pool db({.core_threads = 1, .max_threads = 2, .queue = bounded(100, reject)});
        const gate held;
        occupy(db, held);
        auto patient = db.submit([] {});
        BOOST_TEST(db.stats().threads == 1U);
        // A call that is late on arrival was never queued, and adds none.
        BOOST_TEST(eventually([&] {
            ending_of(db.submit(limit, [] {}));
            return db.stats().threads == 2;
        }));
        BOOST_TEST(ending_of(patient) == "ok");
    }
}

BOOST_AUTO_TEST_CASE(adaptive_growth_frees_tasks_that_wait_for_each_other_and_says_why)
{
    constexpr std::size_t parties = 6;
    std::latch meeting(parties);
    std::atomic<std::size_t> last_told = 0;
    spillway::options settings = adaptive(50);
    settings.on_limit_change = [&](const spillway::limit_change& change) { last_told = change.to; };
    pool workers(settings);
    BOOST_TEST(workers.stats().thread_limit == 1U);
    for (std::size_t i = 0; i < parties; ++i)
        asio::post(workers, [&] { meeting.arrive_and_wait(); });
    workers.wait_idle();
    BOOST_TEST(workers.stats().peak_threads == parties);
    BOOST_TEST(eventually([&] { return last_told == workers.stats().thread_limit; }));
    BOOST_TEST(last_told > 0U);
}

BOOST_AUTO_TEST_CASE(growth_can_be_changed_while_the_pool_runs)
{
    pool db({.core_threads = 1, .max_threads = 3, .queue = bounded(10, reject)});
    const gate held;
    for (int i = 0; i < 3; ++i)
        BOOST_REQUIRE(db.try_post(held.task()));
    BOOST_TEST(db.stats().thread_limit == 3U);
    db.reconfigure({.growth = growth_order::adaptive});
    BOOST_TEST((db.settings().growth == growth_order::adaptive));
    BOOST_TEST(held.await(3));
    db.reconfigure({.max_threads = 5, .growth = growth_order::threads_first});
    BOOST_REQUIRE(db.try_post(held.task()));
    BOOST_TEST(held.await(4));
    BOOST_TEST(db.stats().thread_limit == 5U);
}

BOOST_AUTO_TEST_CASE(an_adaptive_pool_restarts)
{
    pool workers(adaptive(8, bounded(1h, reject)));
    for (int round = 0; round < 3; ++round) {
        std::latch meeting(2 + round);
        for (int i = 0; i < 2 + round; ++i)
            asio::post(workers, [&] { meeting.arrive_and_wait(); });
        BOOST_REQUIRE(workers.join_for(patience));
        workers.restart();
    }
    check_accounts(workers);
}

BOOST_AUTO_TEST_SUITE_END()
