// SPDX-License-Identifier: BSL-1.0
// The default token, `cancel_after` and Cobalt, where Boost has them.

#include "support/awaiting.hpp"

#include <spillway/context_slot.hpp>

#include <boost/version.hpp>

#if BOOST_VERSION >= 108600
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancel_after.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#endif

// Cobalt's packaged library is built without Asio's version namespace.
#if BOOST_VERSION >= 108600 && !defined(BOOST_ASIO_VERSION_NAMESPACE)
#define TESTS_COBALT
#include <boost/cobalt/op.hpp>
#include <boost/cobalt/race.hpp>
#include <boost/cobalt/spawn.hpp>
#include <boost/cobalt/task.hpp>
#endif

BOOST_AUTO_TEST_SUITE(newer_tokens)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using support::name_of;

void nothing() {}

// What `cancel_after` does, on every Boost.
BOOST_AUTO_TEST_CASE(an_operations_timer_fires_while_the_pool_is_stuck_and_may_outlive_it)
{
    support::transcript log;
    const auto note = [&](boost::system::error_code error) { log.add(name_of(error)); };
    std::optional<asio::steady_timer> timer;
    {
        spillway::pool db(1);
        const support::gate held;
        support::occupy(db, held);
        timer.emplace(spillway::detail::initiation(db).get_executor(), 1ms);
        timer->async_wait(note);
        BOOST_TEST(log.await(1) == "ok");
        timer->expires_after(1h);
        timer->async_wait(note);
    }
    timer->cancel();
    BOOST_TEST(log.await(2) == "ok aborted");
}

#if BOOST_VERSION >= 108600

const spillway::context_slot<int> request_id;

std::unique_ptr<int> boxed_seven()
{
    return std::make_unique<int>(7);
}

asio::awaitable<int> seven_later()
{
    co_return 7;
}

BOOST_AUTO_TEST_CASE(the_token_may_be_left_out)
{
    spillway::pool cpu(1);
    support::run_here([&]() -> asio::awaitable<void> {
        co_await cpu.async_submit(nothing);
        const auto submitted = co_await cpu.async_submit(spillway::reject, boxed_seven);
        const auto offered = co_await cpu.async_offer(boxed_seven);
        int spawned = co_await cpu.async_spawn(seven_later());
        spawned += co_await cpu.async_spawn(spillway::reject, seven_later());
        spawned += co_await cpu.async_spawn(cpu.get_executor(), seven_later());
        BOOST_TEST(*submitted + **offered + spawned == 35);
        const bool has_permit = !!co_await cpu.async_acquire_permit();
        BOOST_TEST(has_permit);
        const auto report = co_await cpu.async_drain(support::patience);
        BOOST_TEST(report.finished);
    });
}

BOOST_AUTO_TEST_CASE(cancel_after_ends_a_call_in_a_pool_whose_workers_are_all_stuck)
{
    spillway::pool db(1);
    support::run_here([&]() -> asio::awaitable<void> {
        const auto in_time = co_await db.async_offer(boxed_seven, asio::cancel_after(1h));
        BOOST_TEST(**in_time == 7);
        const auto stopped =
            co_await db.async_offer(support::wait_for_stop, asio::cancel_after(5ms));
        BOOST_TEST((stopped || name_of(stopped.error()) == "aborted"));

        const support::gate held;
        support::occupy(db, held);
        const auto query = nothing;
        auto rows = co_await db.async_offer(query, asio::cancel_after(2ms));
        BOOST_TEST(name_of(rows.error()) == "aborted");

        auto bound = request_id.with(
            7, [] { return spillway::bind_context(asio::cancel_after(1ms, asio::use_awaitable)); });
        rows = co_await db.async_offer(query, std::move(bound));
        BOOST_TEST(name_of(rows.error()) == "aborted");
        BOOST_TEST((request_id.get() && *request_id.get() == 7));
    });
}

BOOST_AUTO_TEST_CASE(a_call_with_cancel_after_hears_that_its_pool_is_destroyed)
{
    support::transcript log;
    {
        spillway::pool db(1, spillway::held);
        db.async_submit(nothing, asio::cancel_after(1h, log.handler()));
    }
    BOOST_TEST(log.await(1) == "aborted");
}

BOOST_AUTO_TEST_CASE(a_plain_callback_with_cancel_after_does_not_race_its_timer)
{
    support::transcript log;
    spillway::pool db(1);
    for (std::size_t calls = 1; calls <= 200; ++calls) {
        db.async_submit(nothing, asio::cancel_after(1h, log.handler()));
        BOOST_REQUIRE(log.await(calls).size() == calls * 3 - 1);
    }
}

asio::awaitable<void> await_sleeper(spillway::pool& db, std::shared_ptr<int> /*frame*/)
{
    co_await db.async_spawn(support::sleep_for(1h), asio::cancel_after(1h, asio::use_awaitable));
}

BOOST_AUTO_TEST_CASE(an_awaiter_with_cancel_after_resumes_or_is_unwound_in_any_order_of_destruction)
{
    for (const std::string order : {"pool, run", "pool", "awaiter", "stop, awaiter"}) {
        BOOST_TEST_INFO_SCOPE(order);
        support::transcript log;
        const auto frame = std::make_shared<int>();
        std::optional<spillway::pool> db(1);
        std::optional<asio::io_context> io(std::in_place);
        asio::co_spawn(*io, await_sleeper(*db, frame), log.handler());
        io->poll();
        db->wait_idle();
        if (order.starts_with("stop"))
            db->stop();
        if (order.starts_with("pool"))
            db.reset();
        if (order.ends_with("run"))
            io->run_for(support::patience);
        io.reset();
        BOOST_TEST(log.await() == (order.ends_with("run") ? "aborted" : ""));
        BOOST_TEST(frame.use_count() == 1);
    }
}

BOOST_AUTO_TEST_CASE(detached_inside_cancel_after_reports_the_tasks_exception)
{
    support::error_log errors;
    spillway::pool db({.queue = spillway::unbounded(), .on_error = errors.handler()});
    db.async_submit(
        [] { throw std::runtime_error("broken"); },
        asio::cancel_after(1h, asio::bind_executor(asio::make_strand(db), asio::detached)));
    db.join();
    BOOST_TEST(errors.count("broken") == 1U);
}

#ifdef TESTS_COBALT
namespace cobalt = boost::cobalt;

cobalt::task<int> offload(spillway::pool& cpu)
{
    const std::thread::id home = std::this_thread::get_id();
    co_await cpu.async_submit(nothing, cobalt::use_op);
    int sum = *co_await cpu.async_submit(boxed_seven, cobalt::use_op);
    sum += **co_await cpu.async_offer(boxed_seven, cobalt::use_op);
    sum += co_await cpu.async_spawn(seven_later(), cobalt::use_op);
    sum += *co_await cpu.async_submit(boxed_seven);

    const support::gate held;
    cpu.wait_idle();
    support::fill(cpu, held);
    const auto refused = co_await cpu.async_offer(nothing, cobalt::use_op);
    BOOST_TEST(name_of(refused.error()) == "full");

    asio::steady_timer timer(co_await cobalt::this_coro::executor, 1ms);
    const std::size_t first =
        co_await cobalt::race(cpu.async_submit(spillway::wait_for_room, nothing, cobalt::use_op),
                              timer.async_wait(cobalt::use_op));
    BOOST_TEST(first == 1U);
    BOOST_TEST(cpu.stats().cancelled == 1U);
    BOOST_TEST((std::this_thread::get_id() == home));
    co_return sum;
}

BOOST_AUTO_TEST_CASE(a_cobalt_task_offloads_is_refused_and_cancels)
{
    spillway::pool cpu(support::one_thread(spillway::bounded(4, spillway::reject)));
    asio::io_context io;
    std::string ending;
    cobalt::spawn(io, offload(cpu), [&](const std::exception_ptr& error, int sum) {
        ending = name_of(error) + ' ' + std::to_string(sum);
    });
    io.run();
    BOOST_TEST(ending == "ok 28");
}
#endif

#endif

BOOST_AUTO_TEST_SUITE_END()
