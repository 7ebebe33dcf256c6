// SPDX-License-Identifier: BSL-1.0

#include "support/awaiting.hpp"

#include <spillway/context_slot.hpp>
#include <spillway/future.hpp>
#include <spillway/task_group.hpp>
#include <spillway/with.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>

#include <latch>

BOOST_AUTO_TEST_SUITE(task_groups)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace support;
using spillway::bounded, spillway::pool, spillway::reject, spillway::task_group,
    spillway::unbounded;

int fork_join(pool& cpu, int n)
{
    if (n < 2)
        return n;
    int first = 0;
    task_group group(cpu);
    group.run([&] { first = fork_join(cpu, n - 1); });
    const int second = fork_join(cpu, n - 2);
    group.wait();
    return first + second;
}

std::string ending_of_group(task_group& group)
{
    return result_of([&] { group.wait(); });
}

// A worker keeps its forks beside the queue, and any other thread queues them.
template <class Test>
void from_outside_and_inside(pool& cpu, Test test)
{
    BOOST_TEST(test() == "ok");
    BOOST_TEST(cpu.submit(test).get() == "ok");
}

BOOST_AUTO_TEST_CASE(nested_groups_finish_on_any_pool)
{
    for (const std::size_t threads : {1U, 2U, 5U}) {
        for (const auto& queue :
             {unbounded(), bounded(6, reject), spillway::synchronous(spillway::discard)}) {
            pool cpu({.core_threads = threads, .queue = queue});
            BOOST_TEST(fork_join(cpu, 16) == 987);
            cpu.join();
            BOOST_TEST(cpu.stats().forks_queued + cpu.stats().rejected + cpu.stats().dropped == 0U);
            check_accounts(cpu);
        }
    }
}

BOOST_AUTO_TEST_CASE(forks_run_while_their_worker_blocks)
{
    pool cpu({.core_threads = 1,
              .max_threads = 4,
              .queue = unbounded(),
              .growth = spillway::growth_order::threads_first});
    cpu.submit([&] {
           std::latch all(4);
           task_group group(cpu);
           for (int i = 0; i < 3; ++i)
               group.run([&] { all.arrive_and_wait(); });
           all.arrive_and_wait();
       })
        .get();
    BOOST_TEST(cpu.stats().forked == 3U);
}

BOOST_AUTO_TEST_CASE(a_waiter_helps_with_its_own_groups_tasks_alone)
{
    transcript log;
    pool cpu(1);
    task_group own(cpu), other(cpu);
    const gate held;
    auto waiter = cpu.submit([&, wait = held.task()] {
        wait();
        own.run(log.task("forked"));
        other.run(log.task("other"));
        own.wait();
        log.add("waited");
    });
    BOOST_REQUIRE(held.await(1));
    asio::post(cpu, log.task("unrelated"));
    own.run(log.task("queued"));
    held.open();
    BOOST_TEST(log.await(5) == "forked queued waited unrelated other");
}

BOOST_AUTO_TEST_CASE(a_fork_does_not_run_at_the_priority_of_an_earlier_one)
{
    transcript log;
    pool cpu(1);
    task_group group(cpu);
    asio::post(cpu, [&] {
        spillway::with(spillway::priority::high, [&] { group.run(log.task("high")); });
        group.wait();
        spillway::with(spillway::priority::low, [&] { group.run(log.task("low")); });
        cpu.submit(log.task("normal"));
    });
    BOOST_TEST(log.await(3) == "high normal low");
}

BOOST_AUTO_TEST_CASE(the_first_exception_cancels_the_rest_and_no_other_is_swallowed)
{
    error_log errors;
    pool cpu({.core_threads = 3, .queue = bounded(8, reject), .on_error = errors.handler()});
    from_outside_and_inside(cpu, [&]() -> std::string {
        std::latch started(1);
        std::atomic<int> ran = 0;
        task_group group(cpu);
        group.run([&](const std::stop_token& stop) {
            started.count_down();
            wait_for_stop(stop);
            throw std::runtime_error("second");
        });
        started.wait();
        group.run([] { throw std::runtime_error("first"); });
        while (group.run([] {})) {
        }
        group.run([&] { ++ran; });
        if (std::string ending = ending_of_group(group); ending != "first" || ran != 0)
            return ending;
        group.run([&](const std::stop_token& stop) { ran = stop.stop_requested() ? 0 : 1; });
        group.wait();
        return ran == 1 ? "ok" : "not used again";
    });
    BOOST_TEST(errors.messages() == std::vector<std::string>(2, "second"));
}

BOOST_AUTO_TEST_CASE(no_task_outlives_its_group)
{
    error_log errors;
    pool cpu({.core_threads = 2, .queue = unbounded(), .on_error = errors.handler()});
    from_outside_and_inside(cpu, [&] {
        const auto token = std::make_shared<int>();
        {
            task_group group(cpu);
            group.run([token] { ++*token; });
        }
        {
            task_group group(cpu);
            group.run([token] { throw std::runtime_error("unread"); });
        }
        const std::string ending = result_of([&] {
            task_group group(cpu);
            group.run([token](const std::stop_token& stop) { wait_for_stop(stop); });
            throw std::runtime_error("ok");
        });
        return *token == 1 && token.use_count() == 1 ? ending : "a task is left";
    });
    BOOST_TEST(errors.messages() == std::vector<std::string>(2, "unread"));
}

BOOST_AUTO_TEST_CASE(a_group_made_during_unwinding_runs_its_tasks)
{
    pool cpu(1);
    int ran = 0;
    const auto clean_up = [&](int* count) {
        task_group group(cpu);
        group.run([count] { ++*count; });
    };
    auto failed = cpu.submit([&] {
        const std::unique_ptr<int, decltype(clean_up)> guard(&ran, clean_up);
        throw std::runtime_error("broken");
    });
    BOOST_TEST(ending_of(failed) == "broken");
    BOOST_TEST(ran == 1);
}

BOOST_AUTO_TEST_CASE(tasks_carry_the_context_and_a_deadline_cancels_them_all)
{
    spillway::context_slot<int> request;
    pool cpu(2);
    from_outside_and_inside(cpu, [&]() -> std::string {
        task_group group(cpu);
        bool has_context = false;
        request.with(7, [&] {
            spillway::with({spillway::priority::high, spillway::deadline(1h)}, [&] {
                group.run([&] {
                    has_context = *request.get() == 7 && spillway::time_left() &&
                                  spillway::current_priority() == spillway::priority::high;
                });
            });
        });
        group.wait();
        for (const auto limit : {20ms, 0ms}) {
            group.run(wait_for_stop);
            spillway::with(spillway::deadline(limit), [&] {
                for (int i = 0; i < 5; ++i)
                    group.run(wait_for_stop);
            });
            if (std::string ending = ending_of_group(group); ending != "late")
                return ending;
        }
        return has_context ? "ok" : "no context";
    });
    BOOST_TEST(cpu.stats().by_priority[spillway::priority::normal].refused == 0U);
}

BOOST_AUTO_TEST_CASE(a_deadline_that_was_met_does_not_hide_a_later_one)
{
    pool cpu(2);
    task_group group(cpu), clock(cpu);
    spillway::with(spillway::deadline(50ms), [&] { group.run([] {}); });
    spillway::with(spillway::deadline(51ms), [&] { clock.run(wait_for_stop); });
    BOOST_TEST(ending_of_group(clock) == "late");
    spillway::with(spillway::deadline(20ms), [&] { group.run(wait_for_stop); });
    BOOST_TEST(ending_of(group.async_wait(asio::use_future)) == "late");
    group.cancel();
}

BOOST_AUTO_TEST_CASE(a_callback_hears_of_a_missed_deadline_while_every_worker_is_busy)
{
    transcript log;
    pool cpu(one_thread(unbounded()));
    const gate held;
    occupy(cpu, held);
    task_group group(cpu);
    spillway::with(spillway::deadline(1ms), [&] { group.run([] {}); });
    group.async_wait(log.handler());
    BOOST_TEST(log.await(1) == "late");
}

BOOST_AUTO_TEST_CASE(a_full_pool_holds_the_producer_back_and_sheds_none)
{
    std::atomic<int> ran = 0;
    pool cpu({.core_threads = 1,
              .queue = bounded(2, spillway::discard_oldest),
              .max_waiting = 0,
              .max_queue_time = 1ns});
    const gate held;
    asio::post(cpu, held.task());
    BOOST_REQUIRE(held.await(1));
    task_group group(cpu);
    group.run([&] { ++ran; });
    spillway::with(spillway::tenant("acme"), [&] { group.run([&] { ++ran; }); });
    BOOST_TEST(!cpu.try_post([] {}));
    auto taken = group.async_run([&] { ++ran; }, asio::use_future);
    std::jthread producer([&] { group.run([&] { ++ran; }); });
    BOOST_REQUIRE(eventually([&] { return cpu.stats().waiting == 2; }));
    BOOST_TEST((taken.wait_for(0s) == std::future_status::timeout));
    held.open();
    BOOST_TEST(taken.get());
    producer.join();
    group.wait();
    BOOST_TEST(ran == 4);
}

BOOST_AUTO_TEST_CASE(cancelling_frees_the_places_and_the_producers_at_once)
{
    transcript log;
    pool cpu(one_thread(bounded(1, reject)));
    const gate held;
    occupy(cpu, held);
    task_group group(cpu);
    group.run(log.task("queued"));
    auto taken = group.async_run(log.task("waiting"), asio::use_future);
    asio::cancellation_signal signal;
    auto ended = group.async_wait(asio::bind_cancellation_slot(signal.slot(), asio::use_future));
    signal.emit(asio::cancellation_type::terminal);
    BOOST_TEST(!taken.get());
    BOOST_TEST(ending_of(ended) == "aborted");
    BOOST_TEST(cpu.stats().queued + cpu.stats().waiting == 0U);
    BOOST_TEST(log.await() == "");
}

BOOST_AUTO_TEST_CASE(a_coroutine_fans_out_without_blocking)
{
    std::atomic<int> sum = 0;
    pool cpu({.core_threads = 2, .queue = bounded(4, reject)});
    run_here([&]() -> asio::awaitable<void> {
        task_group group(cpu);
        co_await group.async_wait(asio::use_awaitable);
        for (int i = 1; i <= 1000; ++i)
            co_await group.async_run([&sum, i] { sum += i; }, asio::use_awaitable);
        co_await group.async_wait(asio::use_awaitable);
        BOOST_TEST(sum == 500'500);
    });
    BOOST_TEST(cpu.stats().peak_queued <= 4U);
}

BOOST_AUTO_TEST_CASE(a_stop_ends_a_group_but_a_close_lets_it_finish)
{
    pool cpu({.core_threads = 1, .queue = bounded(4, reject)});
    task_group group(cpu);
    int result = 0;
    group.run([&] {
        cpu.close();
        result = fork_join(cpu, 10);
    });
    group.wait();
    BOOST_TEST(result == 55);
    BOOST_TEST(!group.run([] {}));
    BOOST_TEST(ending_of_group(group) == "closed");

    cpu.stop();
    cpu.restart();
    group.run([&] {
        group.run([&] { result = 0; });
        cpu.stop();
    });
    BOOST_TEST(ending_of_group(group) == "aborted");
    BOOST_TEST(result == 55);

    cpu.restart();
    const gate started;
    started.open();
    group.run([&](const std::stop_token& stop) {
        started.task()();
        wait_for_stop(stop);
    });
    BOOST_REQUIRE(started.await(1));
    cpu.cancel();
    BOOST_TEST(ending_of_group(group) == "aborted");
}

BOOST_AUTO_TEST_CASE(a_restarted_pool_cancels_a_group_that_is_used_again)
{
    pool cpu(1);
    task_group group(cpu);
    group.run([](const std::stop_token&) {});
    group.wait();
    cpu.stop();
    cpu.restart();
    std::latch started(1);
    group.run([&](const std::stop_token& stop) {
        started.count_down();
        wait_for_stop(stop);
    });
    started.wait();
    cpu.cancel();
    BOOST_TEST(group.is_cancelled());
    group.cancel();
    BOOST_TEST(ending_of_group(group) == "aborted");
}

BOOST_AUTO_TEST_CASE(a_task_cannot_wait_for_its_own_group)
{
    pool cpu(1);
    task_group group(cpu);
    group.run([&] { group.wait(); });
    BOOST_TEST(ending_of_group(group).find("one of its own tasks") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(hooks_surround_every_task)
{
    std::atomic<int> before = 0;
    pool cpu({.core_threads = 1, .queue = unbounded(), .before_task = [&] { ++before; }});
    BOOST_TEST(fork_join(cpu, 6) == 8);
    BOOST_TEST(before == 12);
}

BOOST_AUTO_TEST_CASE(a_future_is_waited_for_with_any_token)
{
    transcript log;
    std::optional<pool> cpu(std::in_place, 1);
    const gate held;
    occupy(*cpu, held);
    auto answer = cpu->submit([] { return std::make_unique<int>(42); });
    auto unwanted = cpu->submit([] {});
    asio::cancellation_signal wait, get;
    answer.async_wait(log.handler(wait));
    unwanted.async_get(log.handler(get));
    BOOST_TEST(!unwanted.valid());
    auto ready = answer.async_wait(asio::use_future);
    wait.emit(asio::cancellation_type::total);
    get.emit(asio::cancellation_type::total);
    held.open();
    BOOST_TEST(log.await(2) == "aborted aborted");
    BOOST_TEST(ending_of(ready) == "ok");
    BOOST_TEST(ending_of(cpu->submit([] { throw std::runtime_error("broken"); })
                             .async_get(asio::use_future)) == "broken");

    cpu.reset();
    run_here([&]() -> asio::awaitable<void> {
        const auto value = co_await answer.async_get(asio::use_awaitable);
        BOOST_TEST(*value == 42);
    });
}

BOOST_AUTO_TEST_SUITE_END()
