// SPDX-License-Identifier: BSL-1.0

// What every group of threads does with handlers, strands, coroutines and services.

#include "support/groups.hpp"
#include "support/pools.hpp"

#include <boost/asio.hpp>
#include <boost/test/unit_test.hpp>

#include <array>
#include <atomic>
#include <future>
#include <numeric>

BOOST_AUTO_TEST_SUITE(conforming_handlers)

namespace asio = boost::asio;
namespace execution = asio::execution;
using namespace std::chrono_literals;

std::vector<int> first_numbers(int count)
{
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

CONFORMANCE_CASE(only_dispatch_on_a_worker_runs_inline, every_group, start)
{
    std::string order;
    bool on_worker = false;
    const auto [context, join] = start(1);
    const auto executor = context->get_executor();
    const auto note = [&](char step) { return [&order, step] { order += step; }; };
    asio::dispatch(executor, [&] {
        on_worker = executor.running_in_this_thread();
        asio::post(executor, note('c'));
        asio::defer(executor, note('d'));
        asio::dispatch(executor, note('a'));
        order += 'b';
    });
    BOOST_TEST(!executor.running_in_this_thread());
    join();
    BOOST_TEST(on_worker);
    BOOST_TEST(order == "abcd");
}

CONFORMANCE_CASE(one_thread_keeps_the_order, every_group, start)
{
    std::vector<int> seen;
    const auto [context, join] = start(1);
    for (int i = 0; i < 3000; ++i)
        asio::post(*context, [&, i] { seen.push_back(i); });
    join();
    BOOST_TEST(seen == first_numbers(3000));
}

CONFORMANCE_CASE(a_strand_keeps_the_order, every_group, start)
{
    std::vector<int> seen;
    const auto [context, join] = start(4);
    const auto strand = asio::make_strand(*context);
    for (int i = 0; i < 3000; ++i)
        asio::post(strand, [&, i] { seen.push_back(strand.running_in_this_thread() ? i : -1); });
    join();
    BOOST_TEST(seen == first_numbers(3000));
}

CONFORMANCE_CASE(handlers_and_strands_run_side_by_side, every_group, start)
{
    const auto [context, join] = start(4);
    const support::gate held;
    for (int i = 0; i < 2; ++i) {
        asio::post(*context, held.task());
        asio::post(asio::make_strand(*context), held.task());
    }
    BOOST_TEST(held.await(4));
}

CONFORMANCE_CASE(handlers_may_be_large_and_move_only, every_group, start)
{
    int sum = 0;
    const auto [context, join] = start(1);
    asio::post(*context, [&, one = std::make_unique<int>(1), many = std::array<int, 500>{2}] {
        sum = *one + many.front();
    });
    join();
    BOOST_TEST(sum == 3);
}

CONFORMANCE_CASE(the_executor_has_the_standard_properties, every_group, start)
{
    const auto [context, join] = start(1);
    const auto plain = context->get_executor();
    const auto changed =
        asio::require(plain, execution::blocking.never, execution::outstanding_work.tracked,
                      execution::relationship.continuation);
    BOOST_TEST(&asio::query(plain, execution::context) == context.get());
#ifndef BOOST_ASIO_NO_TS_EXECUTORS
    BOOST_TEST(&plain.context() == context.get());
#endif
    BOOST_CHECK(asio::query(plain, execution::mapping) == execution::mapping.thread);
    BOOST_CHECK(asio::query(plain, execution::blocking) == execution::blocking.possibly);
    BOOST_CHECK(asio::query(changed, execution::blocking) == execution::blocking.never);
    BOOST_CHECK(asio::query(changed, execution::outstanding_work) ==
                execution::outstanding_work.tracked);
    BOOST_CHECK(asio::query(changed, execution::relationship) ==
                execution::relationship.continuation);
    BOOST_CHECK(plain == context->get_executor());
    BOOST_CHECK(plain != start(1).context->get_executor());
    BOOST_CHECK(asio::any_io_executor(plain) == asio::any_io_executor(plain));
}

asio::awaitable<int> count_down(int steps)
{
    asio::steady_timer timer(co_await asio::this_coro::executor);
    for (int i = 0; i < steps; ++i) {
        co_await asio::post(timer.get_executor(), asio::use_awaitable);
        timer.expires_after(100us);
        co_await timer.async_wait(asio::use_awaitable);
    }
    if (steps == 0)
        throw std::domain_error("no steps");
    co_return steps;
}

std::future<int> spawn_count_down(const asio::any_io_executor& executor, int steps)
{
    return asio::co_spawn(executor, count_down(steps), asio::use_future);
}

CONFORMANCE_CASE(joining_waits_for_coroutines_and_their_timers, every_group, start)
{
    const auto [context, join] = start(2);
    auto counted = spawn_count_down(context->get_executor(), 20);
    auto failed = spawn_count_down(context->get_executor(), 0);
    join();
    BOOST_REQUIRE(counted.wait_for(0s) == std::future_status::ready);
    BOOST_TEST(counted.get() == 20);
    BOOST_CHECK_THROW(failed.get(), std::domain_error);
}

CONFORMANCE_CASE(joining_waits_for_a_work_guard, every_group, start)
{
    const auto subject = start(2);
    auto guard = asio::make_work_guard(*subject.context);
    auto joined = std::async(std::launch::async, subject.join);
    BOOST_CHECK(joined.wait_for(20ms) == std::future_status::timeout);
    BOOST_TEST(spawn_count_down(subject.context->get_executor(), 1).get() == 1);
    guard.reset();
    joined.get();
}

asio::awaitable<void> sleep_holding(std::shared_ptr<int>, std::atomic<bool>& asleep)
{
    asio::steady_timer timer(co_await asio::this_coro::executor, 1h);
    asleep = true;
    co_await timer.async_wait(asio::use_awaitable);
}

void spawn_sleeper(const asio::any_io_executor& executor, const std::shared_ptr<int>& resource)
{
    std::atomic<bool> asleep = false;
    asio::co_spawn(executor, sleep_holding(resource, asleep), asio::detached);
    BOOST_REQUIRE(support::eventually([&] { return asleep.load(); }));
}

CONFORMANCE_CASE(what_stop_leaves_is_destroyed_and_not_run, every_group, start)
{
    const auto resource = std::make_shared<int>(0);
    {
        const auto subject = start(1);
        auto& context = *subject.context;
        spawn_sleeper(context.get_executor(), resource);
        asio::post(context, [&] {
            asio::post(context, [resource] { ++*resource; });
            context.stop();
        });
        subject.join();
        BOOST_TEST(resource.use_count() == 3);
    }
    BOOST_TEST(resource.use_count() == 1);
    BOOST_TEST(*resource == 0);
}

struct diary_service : asio::execution_context::service
{
    using key_type = diary_service;
    static inline asio::execution_context::id id;

    explicit diary_service(asio::execution_context& owner, std::string* diary = nullptr)
        : service(owner), diary(diary)
    {
    }
    ~diary_service() override { *diary += "destroyed"; }
    void shutdown() override { *diary += diary->empty() ? "shut down, " : ""; }

    std::string* diary;
};

CONFORMANCE_CASE(services_are_shared_and_shut_down, every_group, start)
{
    std::string diary;
    {
        const auto [context, join] = start(1);
        asio::execution_context& base = *context;
        const auto& made = asio::make_service<diary_service>(base, &diary);
        const asio::any_io_executor executor = context->get_executor();
        BOOST_TEST(&asio::use_service<diary_service>(asio::query(executor, execution::context)) ==
                   &made);
        join();
        BOOST_TEST(diary.empty());
    }
    BOOST_TEST(diary == "shut down, destroyed");
}

BOOST_AUTO_TEST_SUITE_END()
