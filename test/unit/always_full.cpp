// SPDX-License-Identifier: BSL-1.0

// The hangs and crashes that a bound on an Asio executor invites.

#include "support/scenarios.hpp"

#include <spillway/async.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <numeric>

BOOST_AUTO_TEST_SUITE(always_full)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

// Runs `scenario` under each policy, on a pool of capacity 1 that is full throughout.
void under_every_policy(const std::function<void(pool&)>& scenario)
{
    pool other(1);
    for (const policy& rule : each_policy(other)) {
        BOOST_TEST_INFO_SCOPE(rule.name());
        pool worker(one_thread(bounded(1, rule)));
        {
            const churn busy(worker);
            scenario(worker);
            BOOST_TEST(result_of([&] { worker.submit(reject, nothing); }) == "full");
        }
        other.wait_idle();
        worker.join();
        check_accounts(worker);
    }
}

std::vector<int> counting_to(std::size_t end)
{
    std::vector<int> numbers(end);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

template <class Strand>
void check_order_on(const Strand& strand)
{
    std::vector<int> seen;
    // In bursts, so that the strand is both scheduled afresh and found running.
    for (int burst = 0; burst < 10; ++burst) {
        for (int i = 0; i < 20; ++i)
            asio::post(strand, [&seen, number = burst * 20 + i] { seen.push_back(number); });
        const gate reached;
        reached.open();
        asio::post(strand, reached.task());
        BOOST_REQUIRE(reached.await(1));
    }
    BOOST_TEST(seen == counting_to(200));
}

BOOST_AUTO_TEST_CASE(a_typed_strand_runs_to_the_end_in_order)
{
    under_every_policy([](pool& worker) { check_order_on(asio::make_strand(worker)); });
}

BOOST_AUTO_TEST_CASE(a_strand_over_any_io_executor_runs_to_the_end_in_order)
{
    under_every_policy([](pool& worker) {
        check_order_on(asio::make_strand(asio::any_io_executor(worker.get_executor())));
    });
}

// Checks that its steps never nest on the stack.
class step_log
{
public:
    void step(int number)
    {
        steps_.push_back(number);
        deepest_ = std::max(deepest_, depth_);
    }

    template <class Call>
    static void nested(Call call)
    {
        ++depth_;
        call();
        --depth_;
    }

    const std::vector<int>& steps() const { return steps_; }
    int deepest() const { return deepest_; }

private:
    static inline thread_local int depth_ = 0;
    std::vector<int> steps_;
    int deepest_ = 0;
};

// Each link passes the next to `send`, and the last opens `done`.
struct chain
{
    void start(int number = 0)
    {
        step_log::nested([&] {
            send([this, number] {
                log.step(number);
                if (number + 1 < length)
                    start(number + 1);
                else
                    ended = true;
            });
        });
    }

    void check(int most_nesting)
    {
        start();
        BOOST_REQUIRE(eventually([&] { return ended.load(); }));
        BOOST_TEST(log.steps() == counting_to(length));
        BOOST_TEST(log.deepest() <= most_nesting);
    }

    static constexpr int length = 300;
    std::function<void(std::function<void()>)> send;
    step_log log = {};
    std::atomic<bool> ended = false;
};

BOOST_AUTO_TEST_CASE(a_self_posting_strand_does_not_recurse)
{
    under_every_policy([](pool& worker) {
        chain{[strand = asio::make_strand(worker)](auto next) { asio::post(strand, next); }}.check(
            1);
    });
}

BOOST_AUTO_TEST_CASE(inline_nesting_has_a_depth_limit)
{
    pool worker(one_thread(bounded(1, caller_runs)));
    const churn busy(worker);
    chain{[&](auto next) { asio::dispatch(worker, next); }}.check(40);
    chain{[&](auto next) { worker.submit(next); }}.check(40);
    chain{[&](auto next) { worker.submit(wait_for_room, next); }}.check(40);
}

asio::awaitable<void> yield_loop(std::vector<int>& seen)
{
    for (int i = 0; i < 200; ++i) {
        seen.push_back(i);
        co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    }
}

BOOST_AUTO_TEST_CASE(co_await_post_loops_run_to_the_end_in_order)
{
    under_every_policy([](pool& worker) {
        const asio::any_io_executor erased = worker.get_executor();
        const std::array<asio::any_io_executor, 3> executors{erased, asio::make_strand(worker),
                                                             asio::make_strand(erased)};
        std::array<std::vector<int>, 3> seen;
        std::atomic<int> finished = 0;
        for (std::size_t i = 0; i < executors.size(); ++i)
            asio::co_spawn(executors[i], yield_loop(seen[i]), [&](const auto&) { ++finished; });
        BOOST_REQUIRE(eventually([&] { return finished == 3; }));
        for (const std::vector<int>& numbers : seen)
            BOOST_TEST(numbers == counting_to(200));
    });
}

BOOST_AUTO_TEST_CASE(a_timer_still_fires)
{
    under_every_policy([](pool& worker) {
        asio::steady_timer timer(worker, 1ms);
        const gate fired;
        fired.open();
        timer.async_wait([signal = fired.task()](auto) { signal(); });
        BOOST_TEST(fired.await(1));
    });
}

BOOST_AUTO_TEST_CASE(follow_ups_cannot_keep_the_door_shut_to_waiters)
{
    for (const queue_options& queue : {bounded(1, wait_for_room), synchronous(wait_for_room)}) {
        pool worker(one_thread(queue));
        const churn busy(worker);
        for (int i = 0; i < 20; ++i)
            BOOST_TEST(ending_of(worker.submit(nothing)) == "ok");
        BOOST_TEST(worker.stats().waited == 20U);
    }
}

BOOST_AUTO_TEST_CASE(a_workers_submit_to_its_own_full_pool_runs_inline)
{
    for (const policy& rule : {wait_for_room, wait_for_room_up_to(1h)}) {
        pool worker(one_thread(synchronous(rule)));
        BOOST_TEST(worker.submit([&] { return worker.submit(nothing).is_ready(); }).get());
        BOOST_TEST(worker.stats().caller_ran == 1U);
    }
}

BOOST_AUTO_TEST_CASE(no_wait_closes_a_cycle_through_a_future)
{
    pool first(one_thread(synchronous(wait_for_room)));
    pool second(one_thread(synchronous(wait_for_room)));
    const auto post_back = [&] { asio::post(first, nothing); };
    BOOST_TEST(ending_of(first.submit([&] { second.submit(post_back).get(); })) == "ok");
    BOOST_TEST(first.stats().queued_over_bound == 1U);
}

BOOST_AUTO_TEST_CASE(stopping_either_pool_releases_a_waiting_worker)
{
    for (const bool stop_its_own : {false, true}) {
        pool target(one_thread(bounded(1, wait_for_room)));
        pool source(1);
        const gate blocked;
        fill(target, blocked);
        auto posted = source.submit([&] { asio::post(target, nothing); });
        BOOST_REQUIRE(reaches(target, &pool_stats::waiting, 1));
        BOOST_TEST(source.stats().blocked == 1U);
        (stop_its_own ? source : target).stop();
        BOOST_TEST(ending_of(posted) == "ok");
    }
}

BOOST_AUTO_TEST_CASE(a_flood_of_caller_run_tasks_that_post_follow_ups_is_held_back)
{
    pool worker(one_thread(bounded(1, caller_runs)));
    std::jthread flood;
    const gate blocked;
    fill(worker, blocked);
    flood = std::jthread([&] {
        for (int i = 0; i < 5000; ++i)
            asio::post(worker, [&] { asio::post(worker, nothing); });
    });
    BOOST_REQUIRE(reaches(worker, &pool_stats::waiting, 1));
    BOOST_TEST(worker.stats().over_bound == 1024U);
    blocked.open();
    flood.join();
    worker.join();
    BOOST_TEST(worker.stats().completed == 10'002U);
    BOOST_TEST(worker.stats().peak_queued < 1100U);
}

asio::awaitable<void> sleep_for_an_hour()
{
    asio::steady_timer timer(co_await asio::this_coro::executor, 1h);
    co_await timer.async_wait(asio::use_awaitable);
}

BOOST_AUTO_TEST_CASE(cancelling_a_spawned_coroutine_does_not_meet_the_policy)
{
    asio::cancellation_signal signal;
    std::atomic<bool> aborted = false;
    pool worker(one_thread(bounded(1, wait_for_room)));
    worker.async_spawn(sleep_for_an_hour(),
                       asio::bind_cancellation_slot(signal.slot(), [&](std::exception_ptr error) {
                           aborted = error != nullptr;
                       }));
    worker.wait_idle();
    const gate blocked;
    fill(worker, blocked);
    signal.emit(asio::cancellation_type::terminal);
    BOOST_TEST(worker.stats().waited == 0U);
    blocked.open();
    BOOST_TEST(worker.join_for(patience));
    BOOST_TEST(aborted);
}

BOOST_AUTO_TEST_SUITE_END()
