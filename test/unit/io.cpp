// SPDX-License-Identifier: BSL-1.0

// What the pool adds to an `io_context`. What it shares with one is in the conformance suite.

#include "support/pools.hpp"

#include <spillway/cpu_count.hpp>
#include <spillway/pool.hpp>

#include <boost/asio.hpp>
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include <atomic>
#include <future>

BOOST_AUTO_TEST_SUITE(pool_io)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::ip::tcp;
using support::eventually;

// The pool sees a completion on its own executor start, but not one on the `io_context`'s.
const auto either_way = boost::unit_test::data::make({false, true});

asio::any_io_executor executor_of(spillway::pool& target, bool through_base)
{
    if (through_base)
        return target.io_context::get_executor();
    return target.get_executor();
}

// Has the reactor run `handler`, as the completion of a timer.
void complete(const asio::any_io_executor& executor, std::function<void()> handler,
              spillway::duration delay = {})
{
    const auto timer = std::make_shared<asio::steady_timer>(executor, delay);
    timer->async_wait([timer, handler = std::move(handler)](auto) { handler(); });
}

bool is_served(const asio::any_io_executor& executor, spillway::duration delay = {})
{
    const auto served = std::make_shared<std::promise<void>>();
    const auto done = served->get_future();
    complete(executor, [served] { served->set_value(); }, delay);
    return done.wait_for(support::patience) == std::future_status::ready;
}

spillway::options elastic(std::size_t core, std::size_t max, spillway::duration keep_alive = 20ms)
{
    return {.core_threads = core,
            .max_threads = max,
            .keep_alive = keep_alive,
            .queue = spillway::bounded(100, spillway::reject)};
}

BOOST_DATA_TEST_CASE(it_grows_for_stuck_handlers_and_shrinks, either_way, through_base)
{
    spillway::pool io(elastic(1, 4));
    const auto executor = executor_of(io, through_base);
    for (int round = 0; round < 2; ++round) {
        const support::gate held;
        for (int i = 0; i < 3; ++i)
            complete(executor, held.task());
        BOOST_REQUIRE(held.await(3));
        BOOST_TEST(is_served(executor));
        held.open();
        BOOST_TEST(eventually([&] { return io.stats().threads == 1; }));
    }
    BOOST_TEST(io.stats().peak_threads == 4U);
}

BOOST_DATA_TEST_CASE(it_shrinks_under_a_trickle, either_way, through_base)
{
    spillway::pool io(elastic(1, 4, 100ms));
    const auto executor = executor_of(io, through_base);
    const support::gate held;
    for (int i = 0; i < 4; ++i)
        complete(executor, held.task());
    BOOST_REQUIRE(held.await(4));
    held.open();
    BOOST_TEST(eventually([&] { return is_served(executor, 1ms) && io.stats().threads == 1; }));
}

BOOST_DATA_TEST_CASE(it_grows_for_io_behind_stuck_tasks, either_way, through_base)
{
    spillway::pool io(elastic(2, 3));
    const support::gate held;
    asio::post(io, held.task());
    asio::post(io, held.task());
    BOOST_REQUIRE(held.await(2));
    BOOST_TEST(is_served(executor_of(io, through_base)));
}

BOOST_DATA_TEST_CASE(a_task_is_run_beside_a_stuck_handler, either_way, through_base)
{
    for (const std::size_t core : {1, 2}) {
        spillway::pool io(elastic(core, 2));
        const support::gate held;
        complete(executor_of(io, through_base), held.task());
        BOOST_REQUIRE(held.await(1));
        asio::post(io, held.task());
        BOOST_TEST(held.await(2));
    }
}

// More threads than processors, and many handlers, make the pool take workers out of the reactor.
BOOST_DATA_TEST_CASE(every_worker_comes_back_for_stuck_handlers_under_load, either_way,
                     through_base)
{
    const std::size_t threads = 2 * spillway::available_cpus();
    std::function<void()> busy_handler;
    spillway::pool io(threads);
    const auto executor = executor_of(io, through_base);
    busy_handler = [&] { complete(executor, busy_handler); };
    for (std::size_t i = 0; i < 4 * threads; ++i)
        complete(executor, busy_handler);
    BOOST_TEST(eventually([&] { return io.stats().io_handlers > 20'000; }));

    const support::gate held;
    for (std::size_t i = 0; i < threads; ++i)
        complete(executor, held.task());
    BOOST_TEST(held.await(threads));
    io.stop();
    held.open();
    io.join();
}

BOOST_DATA_TEST_CASE(a_busy_server_looks_busy, either_way, through_base)
{
    std::atomic<bool> seen = false;
    std::function<void()> slow_handler;
    spillway::pool io(2);
    const auto executor = executor_of(io, through_base);
    slow_handler = [&] {
        std::this_thread::sleep_for(2ms); // the handler's work; far too short to count as stuck
        if (!seen)
            complete(executor, slow_handler);
    };
    complete(executor, slow_handler);
    complete(executor, slow_handler);
    BOOST_TEST(eventually([&] { return io.stats().active_in_io == 2; }));
    seen = true;
    BOOST_TEST(eventually([&] { return io.stats().active == 0; }));
    io.join();
}

BOOST_DATA_TEST_CASE(a_stuck_server_looks_stuck_and_keeps_to_max, either_way, through_base)
{
    spillway::pool io(elastic(1, 3));
    const auto executor = executor_of(io, through_base);
    const support::gate held;
    for (int i = 0; i < 5; ++i)
        complete(executor, held.task());
    BOOST_REQUIRE(held.await(3));
    BOOST_TEST(eventually([&] { return io.stats().event_loop_lag > 100ms; }));
    BOOST_TEST(io.stats().active == 3U);
    BOOST_TEST(io.stats().peak_threads == 3U);

    held.open();
    BOOST_TEST(eventually([&] {
        const auto now = io.stats();
        return now.io_handlers == 5 && now.active == 0 && now.event_loop_lag < 100ms;
    }));
}

BOOST_DATA_TEST_CASE(a_worker_that_got_stuck_between_tasks_is_seen, either_way, through_base)
{
    std::atomic<bool> over = false;
    spillway::pool io(1);
    const support::gate held;
    const std::function<void()> chain = [&] {
        if (!over)
            asio::post(io, chain);
    };
    asio::post(io, [&] {
        complete(executor_of(io, through_base), held.task());
        chain();
    });
    BOOST_REQUIRE(held.await(1));
    BOOST_TEST(eventually([&] {
        const auto now = io.stats();
        return now.event_loop_lag > 20ms && now.active == 1 && now.queued == 1;
    }));
    over = true;
    held.open();
    io.join();
}

BOOST_DATA_TEST_CASE(io_is_served_after_the_last_worker_retired, either_way, through_base)
{
    spillway::pool io(elastic(0, 2, 1ms));
    const auto executor = executor_of(io, through_base);
    for (int round = 0; round < 3; ++round) {
        BOOST_TEST(is_served(executor, round * 5ms));
        BOOST_REQUIRE(eventually([&] { return io.stats().threads == 0; }));
    }
}

BOOST_DATA_TEST_CASE(pending_io_outlasts_the_keep_alive, either_way, through_base)
{
    auto settings = elastic(2, 2, 1ms);
    settings.core_threads_retire = true;
    spillway::pool io(settings);
    const support::gate held;
    tcp::acceptor acceptor(executor_of(io, through_base), {asio::ip::address_v4::loopback(), 0});
    acceptor.async_accept([task = held.task()](auto, auto) { task(); });
    asio::post(io, [] {});
    BOOST_TEST(is_served(acceptor.get_executor(), 150ms));
    BOOST_TEST(eventually([&] { return io.stats().threads == 1; }));

    tcp::socket caller(io);
    caller.connect(acceptor.local_endpoint());
    BOOST_TEST(held.await(1));
    held.open();
    BOOST_TEST(eventually([&] { return io.stats().threads == 0; }));
}

BOOST_DATA_TEST_CASE(slow_handlers_and_tasks_take_turns, either_way, through_base)
{
    spillway::pool io(1);
    const support::gate start;
    asio::post(io, start.task());
    int tasks = 0, handlers = 0;
    const auto toil = [] { std::this_thread::sleep_for(2ms); };
    const std::function<void()> handler = [&] {
        toil();
        if (++handlers < 100 && tasks < 20)
            complete(executor_of(io, through_base), handler);
    };
    complete(executor_of(io, through_base), handler);
    for (int i = 0; i < 20; ++i)
        asio::post(io, [&] {
            toil();
            ++tasks;
        });
    start.open();
    io.join();
    BOOST_TEST(handlers > 1);
    BOOST_TEST(handlers < 100);
}

BOOST_AUTO_TEST_CASE(a_pool_without_io_never_grows_for_the_watchdog)
{
    auto settings = elastic(1, 4);
    spillway::pool unused(settings);
    spillway::pool busy(settings);
    spillway::pool released(settings, spillway::held);
    const support::gate held;
    for (int i = 0; i < 2; ++i) {
        asio::post(busy, held.task());
        asio::post(released, held.task());
    }
    BOOST_TEST(!released.join_for(0s));
    BOOST_REQUIRE(held.await(2));

    // The watchdog is shared, so this much lag in a third pool shows that it has made its rounds.
    spillway::pool witness(1);
    complete(witness.get_executor(), held.task());
    BOOST_TEST(eventually([&] { return witness.stats().event_loop_lag > 400ms; }));
    held.open();
    busy.wait_idle();
    BOOST_TEST(unused.stats().threads_started == 0U);
    BOOST_TEST(busy.stats().threads_started == 1U);
    BOOST_TEST(released.stats().threads_started == 1U);
    BOOST_TEST(busy.stats().io_handlers == 0U);
}

BOOST_DATA_TEST_CASE(one_thread_is_a_strand_for_tasks_and_io, either_way, through_base)
{
    spillway::pool io(1);
    std::vector<std::thread::id> runners;
    const auto note = [&] { runners.push_back(std::this_thread::get_id()); };
    for (int i = 0; i < 300; ++i) {
        complete(executor_of(io, through_base), note);
        asio::post(executor_of(io, through_base), note);
        asio::post(io, note);
    }
    io.join();
    BOOST_REQUIRE(runners.size() == 900U);
    BOOST_TEST(std::ranges::count(runners, runners.front()) == 900);
    BOOST_TEST(runners.front() != std::this_thread::get_id());
}

BOOST_DATA_TEST_CASE(handlers_are_counted_and_their_exceptions_reported, either_way, through_base)
{
    support::error_log errors;
    auto settings = elastic(2, 2);
    settings.on_error = errors.handler();
    spillway::pool io(settings, spillway::held);
    const auto executor = executor_of(io, through_base);
    const auto fails = [] { throw std::runtime_error("from a handler"); };
    for (int i = 0; i < 10; ++i)
        complete(executor, [] {}, 1ms);
    complete(executor, fails);
    complete(executor, fails);
    asio::post(io.io_context::get_executor(), fails);
    BOOST_TEST(io.run() == 13U);

    BOOST_TEST(errors.count("from a handler") == 3U);
    BOOST_TEST(io.stats().io_handlers == 13U);
    BOOST_TEST(io.stats().io_handlers_failed == 3U);
    BOOST_TEST(io.stats().submitted == 0U);
    support::check_accounts(io);
}

BOOST_DATA_TEST_CASE(a_strand_outlives_an_exception, either_way, through_base)
{
    support::error_log errors;
    auto settings = elastic(2, 2);
    settings.on_error = errors.handler();
    spillway::pool io(settings);
    const asio::any_io_executor strand = asio::make_strand(executor_of(io, through_base));
    complete(strand, [] { throw std::runtime_error("in a strand"); });
    BOOST_TEST(eventually([&] { return errors.count("in a strand") == 1; }));
    BOOST_TEST(is_served(strand));
    io.join(); // ThreadSanitizer misreads Asio's reference count if a worker has the last copy
}

BOOST_AUTO_TEST_CASE(a_stop_through_the_base_stops_the_whole_pool)
{
    for (const std::size_t core : {0, 2}) {
        auto settings = elastic(core, 2);
        settings.prestart = true;
        spillway::pool io(settings);
        io.io_context::stop();
        BOOST_TEST(eventually([&] { return io.stats().stopped && io.stats().threads == 0; }));
        BOOST_TEST(!io.try_post([] {}));
        io.restart();
        BOOST_TEST(is_served(io.get_executor()));
    }
}

BOOST_AUTO_TEST_CASE(after_a_stop_through_the_base_no_thread_or_caller_runs_a_handler)
{
    bool ran = false;
    {
        spillway::pool io(support::one_thread(spillway::synchronous(spillway::caller_runs)));
        io.io_context::stop();
        asio::post(io, [&] { ran = true; });
    }
    BOOST_TEST(!ran);
}

BOOST_AUTO_TEST_CASE(a_handler_that_was_spilled_takes_no_place_in_the_order)
{
    std::string order;
    spillway::pool other(1);
    spillway::pool io(
        support::one_thread(spillway::bounded(1, spillway::spill_to(other.get_executor()))),
        spillway::held);
    asio::steady_timer timer(io, 1h);
    timer.async_wait([&](auto) { order += 'a'; });
    asio::post(io, [&] {
        timer.cancel();
        asio::post(io, [&] { order += 'b'; });
    });
    asio::post(io, [] {});
    io.run();
    BOOST_TEST(io.stats().spilled == 1U);
    BOOST_TEST(order == "ab");
}

BOOST_AUTO_TEST_CASE(a_second_worker_runs_what_the_first_posted_before_it_blocked)
{
    spillway::pool io(1, spillway::held);
    asio::io_context& base = io;
    const support::gate posted;
    bool ran_meanwhile = false;
    asio::post(base, [&] {
        base.poll();
        asio::post(io, posted.task());
        io.reconfigure({.core_threads = 2, .max_threads = 2});
        ran_meanwhile = posted.await(1);
        posted.open();
    });
    io.run();
    BOOST_TEST(ran_meanwhile);
}

BOOST_AUTO_TEST_CASE(a_held_pool_may_be_run_through_the_base_again_and_again)
{
    spillway::pool io(2, spillway::held);
    asio::io_context& base = io;
    for (int round = 0; round < 200; ++round) {
        bool on_worker = false;
        asio::post(io, [&] {
            complete(base.get_executor(), [&] {
                on_worker = io.get_executor().running_in_this_thread();
                if (round % 2 == 0)
                    io.stop();
            });
        });
        base.run();
        BOOST_REQUIRE(on_worker);
        round % 3 == 0 ? io.restart() : base.restart();
    }
}

BOOST_AUTO_TEST_CASE(a_full_held_pool_runs_nothing_on_its_callers)
{
    spillway::pool io(support::one_thread(spillway::bounded(1, spillway::caller_runs)),
                      spillway::held);
    int ran = 0;
    for (int i = 0; i < 5; ++i)
        asio::post(io, [&] { ++ran; });
    BOOST_TEST(ran == 0);
    io.run();
    BOOST_TEST(ran == 5);
}

BOOST_AUTO_TEST_CASE(a_pool_of_no_threads_is_run_by_those_that_attach)
{
    spillway::pool io(0);
    std::thread::id runner;
    complete(io.get_executor(), [&] {
        runner = std::this_thread::get_id();
        io.stop();
    });
    io.attach();
    BOOST_TEST(runner == std::this_thread::get_id());
    BOOST_TEST(io.stats().threads_started == 0U);
}

// Work hops between the pool's queue and the reactor, and is never in both.
BOOST_AUTO_TEST_CASE(run_does_not_return_while_work_changes_queues)
{
    for (int round = 0; round < 100; ++round) {
        spillway::pool io(elastic(round % 3, 3, 1ms), spillway::held);
        int hops = 0;
        std::function<void()> hop = [&] {
            if (++hops == 30)
                return;
            const auto executor = executor_of(io, hops % 2 == 0);
            hops % 3 == 0 ? complete(executor, hop) : asio::post(executor, hop);
        };
        hop();
        io.run();
        BOOST_REQUIRE(hops == 30);
    }
}

BOOST_AUTO_TEST_SUITE_END()
