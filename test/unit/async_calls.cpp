// SPDX-License-Identifier: BSL-1.0
// `async_submit` and `async_offer` as Asio operations.

#include "support/awaiting.hpp"
#include "support/counting_resource.hpp"

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <atomic>
#include <latch>
#include <memory_resource>
#include <semaphore>

BOOST_AUTO_TEST_SUITE(async_calls)

namespace asio = boost::asio;
using namespace asio::experimental::awaitable_operators;
using namespace std::chrono_literals;
using asio::cancellation_type, asio::use_awaitable;
using spillway::bounded, spillway::synchronous;
using support::result_of, support::name_of, support::one_thread, support::transcript;

std::unique_ptr<int> boxed_seven()
{
    return std::make_unique<int>(7);
}

void nothing() {}

void fail()
{
    throw std::runtime_error("broken");
}

asio::awaitable<std::unique_ptr<int>> boxed_seven_later()
{
    co_return boxed_seven();
}

/// Stands for a database driver whose calls block.
class connection
{
public:
    std::string execute(const std::string& /*sql*/)
    {
        entered.count_down();
        cancelled_.acquire();
        return "cancelled";
    }
    void cancel() { cancelled_.release(); }

    std::latch entered{1};

private:
    std::binary_semaphore cancelled_{0};
};

BOOST_AUTO_TEST_CASE(every_token_carries_void_and_move_only_results)
{
    spillway::pool cpu(1);
    BOOST_TEST(*cpu.async_submit(boxed_seven, asio::use_future).get() == 7);
    BOOST_TEST(**cpu.async_offer(boxed_seven, asio::use_future).get() == 7);
    BOOST_TEST(*cpu.async_spawn(boxed_seven_later(), asio::use_future).get() == 7);

    support::run_here([&]() -> asio::awaitable<void> {
        co_await cpu.async_submit(nothing, use_awaitable);
        const auto submitted = co_await cpu.async_submit(boxed_seven, use_awaitable);
        const auto offered = co_await cpu.async_offer(boxed_seven, use_awaitable);
        const auto spawned =
            co_await cpu.async_spawn(boxed_seven_later, asio::deferred)(use_awaitable);
        BOOST_TEST(*submitted + **offered + *spawned == 21);
    });

    asio::io_context io;
    int sum = 0;
    asio::spawn(
        io,
        [&](const asio::yield_context& yield) {
            cpu.async_submit(nothing, yield);
            sum += *cpu.async_submit(boxed_seven, yield);
            sum += **cpu.async_offer(boxed_seven, yield);
            sum += *cpu.async_spawn(boxed_seven_later(), yield);
            BOOST_TEST(result_of([&] { cpu.async_offer(fail, yield).value(); }) == "broken");
        },
        asio::detached);
    io.run();
    BOOST_TEST(sum == 21);
}

BOOST_AUTO_TEST_CASE(a_deferred_call_offers_nothing_until_it_is_launched)
{
    transcript log;
    spillway::pool cpu(1);
    auto operation = cpu.async_submit(log.task("ran"), asio::deferred);
    BOOST_TEST(cpu.stats().submitted == 0U);
    std::move(operation)(log.handler());
    BOOST_TEST(log.await(2) == "ran ok");
}

BOOST_AUTO_TEST_CASE(an_offers_result_needs_no_default_constructor)
{
    spillway::pool cpu(1);
    int value = 0;
    support::run_here([&]() -> asio::awaitable<void> {
        const auto result =
            co_await cpu.async_offer([&] { return std::ref(value); }, use_awaitable);
        BOOST_TEST(&result->get() == &value);
    });
}

BOOST_AUTO_TEST_CASE(a_refusal_is_a_value_and_the_tasks_own_exception_is_thrown)
{
    spillway::pool db(one_thread(bounded(1, spillway::reject)));
    const auto refuses_inside = [] { throw spillway::refused(spillway::errc::closed); };
    auto own = db.async_offer(+refuses_inside, asio::use_future);
    BOOST_CHECK_THROW(own.get().value(), spillway::refused);
    db.wait_idle();

    const support::gate held;
    support::fill(db, held);
    const auto query = [] { return std::string("3 rows"); };
    const auto respond = [&]() -> asio::awaitable<std::string> {
        auto rows = co_await db.async_offer(query, asio::use_awaitable);
        if (!rows)
            co_return "503 " + rows.error().message();
        co_return "200 " + *rows;
    };
    support::run_here([&]() -> asio::awaitable<void> {
        const std::string response = co_await respond();
        BOOST_TEST(response == "503 the pool is full");
    });
    BOOST_CHECK_THROW(db.async_submit(nothing, asio::use_future).get(), spillway::refused);
}

BOOST_AUTO_TEST_CASE(a_callback_that_blocks_on_a_worker_does_not_pass_for_an_idle_one)
{
    spillway::pool db(
        {.core_threads = 1, .max_threads = 2, .queue = spillway::synchronous(spillway::reject)});
    const support::gate held;
    db.async_submit(nothing, [wait = held.task()](const std::exception_ptr&) { wait(); });
    BOOST_REQUIRE(held.await(1));
    BOOST_TEST(db.try_post(held.task()));
    BOOST_TEST(held.await(2));
}

BOOST_AUTO_TEST_CASE(a_handler_runs_on_its_executor_with_its_allocator_and_never_inside_the_call)
{
    support::counting_resource memory;

    spillway::pool cpu(1);
    asio::io_context io;
    transcript log;
    const auto call = [&] {
        const auto handler = [&](const std::exception_ptr& error) {
            BOOST_TEST(io.get_executor().running_in_this_thread());
            // Once while the call is pending, and once for the completion.
            BOOST_TEST(memory.taken.exchange(0) == 2);
            BOOST_TEST(memory.returned.exchange(0) == 2);
            log.add(name_of(error));
        };
        cpu.async_submit(
            nothing,
            asio::bind_executor(
                io, asio::bind_allocator(std::pmr::polymorphic_allocator<char>(&memory), handler)));
        log.add("returned");
    };
    for (int round = 0; round < 2; ++round) {
        asio::post(io, call);
        io.run(); // the pending call is its only work
        io.restart();
        cpu.close();
    }
    BOOST_TEST(log.await() == "returned ok returned closed");
}

BOOST_AUTO_TEST_CASE(a_handler_with_no_executor_runs_on_a_worker_and_never_inside_the_call)
{
    transcript log;
    spillway::pool cpu(one_thread(
        synchronous(spillway::hand_to([](spillway::task refused, auto&) { refused(); }))));
    const auto where = [&](const auto& /*error*/) {
        log.add(cpu.get_executor().running_in_this_thread() ? "worker" : "elsewhere");
    };
    cpu.async_submit(
        [&] {
            cpu.async_submit(nothing, where);
            log.add("returned");
        },
        where);
    BOOST_TEST(log.await(3) == "returned worker worker");
}

BOOST_AUTO_TEST_CASE(the_exceptions_of_a_detached_task_and_of_a_handler_are_reported)
{
    support::error_log errors;
    spillway::pool cpu({.queue = spillway::unbounded(), .on_error = errors.handler()});
    cpu.async_submit(fail, asio::detached);
    cpu.async_submit(fail, asio::bind_executor(cpu, asio::detached));
    cpu.async_submit(nothing, [](const std::exception_ptr&) { fail(); });
    cpu.join();
    BOOST_TEST(errors.count("broken") == 3U);
}

BOOST_AUTO_TEST_CASE(calls_compose_with_and_or_and_parallel_group)
{
    spillway::pool cpu(2);
    support::run_here([&]() -> asio::awaitable<void> {
        const auto [a, b] = co_await (cpu.async_submit(boxed_seven, use_awaitable) &&
                                      cpu.async_spawn(boxed_seven_later(), use_awaitable));
        BOOST_TEST(*a + *b == 14);

        // The loser writes to this frame after it has been cancelled.
        std::latch loser_started(1);
        bool loser_returned = false;
        const auto winner = [&] { loser_started.wait(); };
        const auto loser = [&](std::stop_token stop) {
            loser_started.count_down();
            support::wait_for_stop(stop);
            loser_returned = true;
        };
        const auto first = co_await (cpu.async_submit(winner, use_awaitable) ||
                                     cpu.async_submit(loser, use_awaitable));
        BOOST_TEST(first.index() == 0U);
        BOOST_TEST(loser_returned);
    });

    spillway::pool stuck(1);
    const support::gate held;
    support::occupy(stuck, held);
    asio::io_context io;
    std::string endings;
    asio::experimental::make_parallel_group(stuck.async_submit(fail, asio::deferred),
                                            cpu.async_submit(nothing, asio::deferred))
        .async_wait(asio::experimental::wait_for_one(),
                    asio::bind_executor(io, [&](auto, const auto& queued, const auto& free) {
                        endings = name_of(queued) + ' ' + name_of(free);
                    }));
    io.run();
    BOOST_TEST(endings == "aborted ok");
}

BOOST_AUTO_TEST_CASE(a_timer_ends_a_call_that_waits_in_a_stuck_pool)
{
    spillway::pool db(one_thread(bounded(1, spillway::wait_for_room)));
    const support::gate held;
    support::fill(db, held);
    support::run_here([&]() -> asio::awaitable<void> {
        const auto first =
            co_await (db.async_submit(nothing, use_awaitable) || support::sleep_for(1ms));
        BOOST_TEST(first.index() == 1U);
    });
    BOOST_TEST(db.stats().waiting == 0U);
    BOOST_TEST(db.stats().cancelled == 1U);
}

BOOST_AUTO_TEST_CASE(each_policy_treats_a_call_as_the_table_says)
{
    spillway::pool spare(1);
    const auto drop = spillway::hand_to([](spillway::task, spillway::pool&) {});
    const struct
    {
        spillway::policy when_full;
        std::size_t ends_while_full;
        std::string endings;
    } rows[] = {
        {spillway::caller_runs, 0, "old:ok new:ok"},
        {spillway::wait_for_room, 0, "old:ok new:ok"},
        {spillway::wait_for_room_up_to(1h), 0, "old:ok new:ok"},
        {spillway::wait_for_room_up_to(1ms), 1, "new:full old:ok"},
        {spillway::spill_to(spare.get_executor()), 1, "new:ok old:ok"},
        {spillway::reject, 1, "new:full old:ok"},
        {spillway::discard, 1, "new:dropped old:ok"},
        {spillway::discard_oldest, 1, "old:dropped new:ok"},
        {drop, 1, "new:dropped old:ok"},
    };
    for (const auto& [when_full, ends_while_full, endings] : rows) {
        for (const bool for_one_call : {false, true}) {
            BOOST_TEST_INFO_SCOPE(when_full.name() << (for_one_call ? " for one call" : ""));
            transcript log;
            asio::io_context io;
            const auto named = [&](const std::string& name) {
                return asio::bind_executor(io, [&log, name](const auto&, auto result) {
                    log.add(name + ':' + name_of(result.error()));
                });
            };
            spillway::pool cpu(one_thread(bounded(1, for_one_call ? spillway::reject : when_full)));
            const support::gate held;
            support::occupy(cpu, held);
            cpu.async_offer(nothing, named("old"));
            cpu.async_offer(for_one_call ? when_full : spillway::call_options(), nothing,
                            named("new"));
            BOOST_TEST((ends_while_full > 0 ? io.run_one() : io.poll()) == ends_while_full);
            held.open();
            io.run();
            BOOST_TEST(log.await() == endings);
            BOOST_TEST(cpu.stats().caller_ran == 0U);
        }
    }
}

BOOST_AUTO_TEST_CASE(suspended_producers_are_served_in_order_and_their_number_is_limited)
{
    auto settings = one_thread(bounded(1, spillway::wait_for_room));
    settings.max_waiting = 3;
    transcript ran, endings;
    spillway::pool cpu(settings);
    const support::gate held;
    support::fill(cpu, held);
    for (const char* name : {"a", "b", "c", "d"})
        cpu.async_submit(ran.task(name), endings.handler());
    BOOST_TEST(cpu.stats().waiting == 3U);
    BOOST_TEST(endings.await(1) == "full");
    held.open();
    cpu.join();
    BOOST_TEST(ran.await() == "a b c");
    BOOST_TEST(endings.await() == "full ok ok ok");
}

BOOST_AUTO_TEST_CASE(any_cancellation_removes_a_queued_or_suspended_call_at_once)
{
    for (const auto type :
         {cancellation_type::terminal, cancellation_type::partial, cancellation_type::total}) {
        transcript log;
        asio::cancellation_signal queued, first_waiter;
        spillway::pool cpu(one_thread(bounded(1, spillway::wait_for_room)));
        const support::gate held;
        support::occupy(cpu, held);
        cpu.async_submit(log.task("queued"), log.handler(queued));
        cpu.async_offer(log.task("first"), log.handler(first_waiter));
        cpu.async_submit(log.task("second"), log.handler());

        first_waiter.emit(type);
        queued.emit(cancellation_type::none);
        BOOST_TEST(cpu.stats().cancelled == 1U);
        queued.emit(type);
        BOOST_TEST(log.await(2) == "aborted aborted");
        held.open();
        cpu.join();
        BOOST_TEST(log.await() == "aborted aborted second ok");
        queued.emit(type); // too late to mean anything
        BOOST_TEST(cpu.stats().cancelled == 2U);
        support::check_accounts(cpu);
    }
}

BOOST_AUTO_TEST_CASE(a_running_task_hears_only_terminal_cancellation_and_is_waited_for)
{
    transcript log;
    asio::cancellation_signal signal;
    std::stop_token token;
    spillway::pool cpu(2);
    const support::gate held;
    cpu.async_submit(
        [&, wait = held.task()](std::stop_token stop) {
            token = std::move(stop);
            wait();
            log.add("returned");
        },
        log.handler(signal));
    BOOST_REQUIRE(held.await(1));
    signal.emit(cancellation_type::partial | cancellation_type::total);
    BOOST_TEST(!token.stop_requested());
    signal.emit(cancellation_type::terminal);
    BOOST_TEST(support::eventually([&] { return token.stop_requested(); }));
    held.open();
    BOOST_TEST(log.await(2) == "returned ok");
}

BOOST_AUTO_TEST_CASE(a_stop_callback_reaches_a_blocking_drivers_own_cancel)
{
    spillway::pool db(1);
    connection driver;
    const auto query = [&](std::stop_token stop) {
        const std::stop_callback on_stop(stop, [&] { driver.cancel(); });
        return driver.execute("select * from orders");
    };
    asio::cancellation_signal signal;
    auto rows =
        db.async_submit(query, asio::bind_cancellation_slot(signal.slot(), asio::use_future));
    driver.entered.wait();
    signal.emit(cancellation_type::terminal);
    BOOST_TEST(rows.get() == "cancelled");
}

BOOST_AUTO_TEST_CASE(a_call_expires_in_the_queue_or_while_it_waits_for_room)
{
    spillway::pool db(one_thread(bounded(1, spillway::reject)));
    const support::gate held;
    support::occupy(db, held);
    const auto query = nothing;
    const auto expires = [&]() -> asio::awaitable<void> {
        const spillway::call_options patient(spillway::wait_for_room, spillway::expire_after(5ms));
        auto rows = co_await db.async_offer(patient, query, asio::use_awaitable);
        BOOST_TEST(name_of(rows.error()) == "expired");
    };
    support::run_here(expires);
    BOOST_REQUIRE(db.try_post(nothing));
    support::run_here(expires);
    BOOST_TEST(db.stats().expired == 2U);
    BOOST_TEST(db.stats().waited == 1U);
}

BOOST_AUTO_TEST_CASE(a_task_that_a_policy_keeps_may_be_cancelled_or_outlive_the_pool)
{
    transcript log;
    asio::cancellation_signal signal;
    std::vector<spillway::task> kept;
    {
        spillway::pool cpu(one_thread(synchronous(spillway::hand_to(
            [&](spillway::task refused, auto&) { kept.push_back(std::move(refused)); }))));
        const support::gate held;
        support::fill(cpu, held);
        cpu.async_submit(log.task("cancelled"), log.handler(signal));
        cpu.async_submit(log.task("ran"), log.handler());
        cpu.async_submit(log.task("destroyed"), log.handler());
        signal.emit(cancellation_type::terminal);
    }
    kept.at(0)();
    kept.at(1)();
    kept.clear();
    BOOST_TEST(log.await() == "aborted ran ok dropped");
}

BOOST_AUTO_TEST_SUITE_END()
