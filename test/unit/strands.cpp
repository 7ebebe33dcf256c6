// SPDX-License-Identifier: BSL-1.0

#include "support/awaiting.hpp"

#include <spillway/context_slot.hpp>
#include <spillway/future.hpp>
#include <spillway/strand.hpp>
#include <spillway/with.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

BOOST_AUTO_TEST_SUITE(strands)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace support;
using spillway::bounded, spillway::pool, spillway::strand;

static_assert(asio::execution::is_executor<strand>::value);
static_assert(std::is_convertible_v<strand, asio::any_io_executor>);
static_assert(sizeof(spillway::bound_executor<strand>) <= 3 * sizeof(void*));

BOOST_AUTO_TEST_CASE(handlers_run_one_at_a_time_in_each_posters_order_and_are_counted)
{
    constexpr int posters = 3, each = 2000;
    std::array<std::vector<int>, posters> seen;
    std::size_t total = 0; // with no lock, for the sanitizer
    pool workers({.core_threads = 4, .queue = bounded(32, spillway::wait_for_room)});
    {
        const strand serial(workers);
        std::array<std::jthread, posters> threads;
        for (int poster = 0; poster < posters; ++poster) {
            threads[poster] = std::jthread([&, poster] {
                for (int i = 0; i < each; ++i) {
                    asio::post(serial, [&, poster, i] {
                        seen[poster].push_back(i);
                        ++total;
                    });
                }
            });
        }
    }
    workers.join();
    BOOST_TEST(total == std::size_t{posters} * each);
    for (const std::vector<int>& own : seen)
        BOOST_TEST(std::ranges::is_sorted(own));
    const spillway::pool_stats s = workers.stats();
    BOOST_TEST((s.completed == total && s.run_time.count() == total));
    BOOST_TEST(s.peak_queued <= 32U);
}

BOOST_AUTO_TEST_CASE(dispatch_runs_inline_only_inside_it_or_when_it_is_idle)
{
    transcript log;
    pool workers(2);
    const strand serial(workers), other(workers);
    BOOST_TEST(
        (serial == asio::require(serial, asio::execution::blocking.never) && serial != other));
    BOOST_TEST(!serial.running_in_this_thread());
    asio::dispatch(serial, [&] {
        asio::post(serial, log.task("posted"));
        asio::defer(serial, log.task("deferred"));
        asio::dispatch(serial, log.task("inline"));
        asio::dispatch(other,
                       [&] { log.add(other.running_in_this_thread() ? "other" : "outside"); });
        log.add(serial.running_in_this_thread() && !other.running_in_this_thread() ? "inside"
                                                                                   : "outside");
    });
    BOOST_TEST(log.await(5) == "inline other inside posted deferred");

    const gate held;
    asio::post(serial, held.task());
    BOOST_REQUIRE(held.await(1));
    workers.submit([&] { asio::dispatch(serial, log.task("waited")); }).get();
    log.add("returned");
    held.open();
    BOOST_TEST(log.await(7).ends_with("returned waited"));
}

BOOST_AUTO_TEST_CASE(an_exception_is_reported_and_the_strand_goes_on)
{
    transcript log;
    error_log errors;
    pool workers({.core_threads = 1, .queue = spillway::unbounded(), .on_error = errors.handler()});
    const strand serial(workers);
    const auto broken = [] { throw std::runtime_error("broken"); };
    asio::post(serial, broken);
    asio::post(workers, [&] { asio::dispatch(serial, broken); });
    workers.wait_idle();
    asio::post(serial, log.task("next"));
    BOOST_TEST(log.await(1) == "next");
    BOOST_TEST(errors.count("broken") == 2U);
}

BOOST_AUTO_TEST_CASE(a_busy_strand_fills_the_queue_but_leaves_idle_workers_to_others)
{
    pool workers(
        {.core_threads = 2, .queue = bounded(3, spillway::reject), .on_error = [](const auto&) {}});
    const gate held;
    const strand busy(workers);
    for (int i = 0; i < 5; ++i)
        asio::post(busy, held.task());
    const spillway::pool_stats s = workers.stats();
    BOOST_TEST((s.queued == 4 && s.over_bound == 1 && s.could_not_refuse == 1));
    BOOST_TEST(ending_of(workers.submit([] {})) == "ok");
    BOOST_TEST(ending_of(asio::post(strand(workers), asio::use_future)) == "ok");
}

BOOST_AUTO_TEST_CASE(in_a_full_pool_an_outsider_waits_and_nothing_runs_elsewhere)
{
    transcript log;
    pool spare(1);
    pool workers(one_thread(bounded(1, spillway::caller_runs)));
    const gate held;
    const strand serial(workers);
    asio::post(serial, [&, wait = held.task()] {
        wait();
        asio::post(serial, log.task("follow-up"));
    });
    asio::post(serial, log.task("queued"));
    std::jthread outsider([&] { asio::post(serial, log.task("waited")); });
    BOOST_REQUIRE(eventually([&] { return workers.stats().waiting == 1; }));
    workers.reconfigure({.queue = bounded(1, spillway::spill_to(spare.get_executor()))});
    asio::post(serial, log.task("allowed"));
    held.open();
    BOOST_TEST(log.await(4) == "queued waited allowed follow-up");
    outsider.join();
    BOOST_TEST(workers.stats().spilled + workers.stats().caller_ran == 0U);
}

BOOST_AUTO_TEST_CASE(sockets_coroutines_and_context_work_on_it)
{
    using socket = asio::local::stream_protocol::socket;
    spillway::context_slot<int> request;
    int steps = 0; // with no lock, for the sanitizer
    pool workers({.core_threads = 3, .queue = spillway::synchronous(spillway::wait_for_room)});
    const strand serial(workers);
    socket near(serial), far(serial);
    asio::local::connect_pair(near, far);
    const auto volley = [&](socket& end, int number) -> asio::awaitable<bool> {
        bool is_right = true;
        std::array<char, 1> ball{};
        for (int i = 0; i < 200; ++i, ++steps) {
            co_await asio::async_write(end, asio::buffer(ball), asio::use_awaitable);
            co_await asio::async_read(end, asio::buffer(ball), asio::use_awaitable);
            is_right = is_right && serial.running_in_this_thread() && *request.get() == number;
        }
        co_return is_right;
    };
    auto first = request.with(1, [&] {
        return asio::co_spawn(spillway::bind_context(serial), volley(near, 1), asio::use_future);
    });
    auto second = workers.async_spawn(
        serial, spillway::with(spillway::deadline(1h), request.with(2, volley(far, 2))),
        asio::use_future);
    BOOST_TEST((first.get() && second.get()));
    BOOST_TEST(steps == 400);

    std::promise<bool> was_inside;
    workers.async_submit([] {}, asio::bind_executor(serial, [&](const std::exception_ptr&) {
                             was_inside.set_value(serial.running_in_this_thread());
                         }));
    BOOST_TEST(was_inside.get_future().get());
    workers.join();
}

BOOST_AUTO_TEST_CASE(a_work_guard_keeps_the_pool_running)
{
    pool workers(1);
    auto guard = asio::make_work_guard(strand(workers));
    BOOST_TEST(!workers.join_for(1ms));
    guard.reset();
    BOOST_TEST(workers.join_for(patience));
}

BOOST_AUTO_TEST_CASE(its_handlers_wait_out_a_stop_and_go_with_the_pool)
{
    transcript log;
    const auto token = std::make_shared<int>();
    std::optional<strand> outliving;
    {
        pool workers(one_thread(spillway::unbounded()));
        outliving.emplace(workers);
        workers.stop();
        asio::post(*outliving, log.task("first"));
        asio::post(*outliving, log.task("second"));
        workers.restart();
        BOOST_TEST(log.await(2) == "first second");
        workers.stop();
        const strand kept_by_handlers(workers);
        for (int i = 0; i < 3; ++i) {
            asio::post(*outliving, [token] {});
            asio::post(kept_by_handlers, [token, kept_by_handlers] {});
            asio::post(strand(workers), [token] {});
        }
    }
    BOOST_TEST(token.use_count() == 1);
}

BOOST_AUTO_TEST_SUITE_END()
