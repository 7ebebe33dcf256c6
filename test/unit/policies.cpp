// SPDX-License-Identifier: BSL-1.0

// The policy table: what each kind of call gets from a pool that is full.

#include "support/scenarios.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/strand.hpp>

BOOST_AUTO_TEST_SUITE(pool_policies)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

// One worker, blocked, and one task in a queue of one.
struct full_pool
{
    explicit full_pool(const policy& when_full)
        : workers({.core_threads = 1, .queue = bounded(1, when_full), .on_error = errors.handler()})
    {
        fill(workers, blocked);
    }
    ~full_pool()
    {
        finish();
        check_accounts(workers);
    }

    void finish()
    {
        blocked.open();
        workers.join();
    }

    error_log errors;
    pool workers;
    gate blocked;
};

std::thread::id thread_id()
{
    return std::this_thread::get_id();
}

std::vector<policy> refusing_policies()
{
    return {reject, wait_for_room_up_to(0s), discard, discard_oldest,
            hand_to([](task, pool&) { throw std::logic_error("a handler was handed over"); })};
}

BOOST_AUTO_TEST_CASE(caller_runs_runs_handlers_and_submitted_tasks_on_the_caller)
{
    full_pool full(caller_runs);
    std::vector<std::thread::id> ran_on;
    const auto record = [&] { ran_on.push_back(thread_id()); };
    asio::post(full.workers, record);
    asio::dispatch(full.workers, record);
    asio::defer(full.workers, record);
    BOOST_TEST(full.workers.submit(record).is_ready());
    BOOST_TEST(ran_on == std::vector(4, thread_id()));
    BOOST_TEST(full.workers.stats().caller_ran == 4U);
    BOOST_TEST(full.workers.stats().completed == 4U);
}

BOOST_AUTO_TEST_CASE(callers_stop_running_handlers_as_soon_as_there_is_room_or_another_policy)
{
    pool other(1);
    for (const auto& queue :
         {bounded(2, caller_runs), bounded(1, spill_to(other.get_executor()))}) {
        full_pool full(caller_runs);
        for (int i = 0; i < 3; ++i)
            asio::post(full.workers, [&] { check_accounts(full.workers); });
        full.workers.reconfigure({.queue = queue});
        asio::post(full.workers, [] {});
        BOOST_TEST(full.workers.stats().caller_ran == 3U);
    }
}

BOOST_AUTO_TEST_CASE(a_wait_for_the_pool_covers_handlers_that_run_on_callers)
{
    full_pool full(caller_runs);
    std::jthread caller;
    const gate on_caller;
    caller = std::jthread([&] {
        asio::post(full.workers, [] {});
        asio::post(full.workers, on_caller.task());
    });
    BOOST_REQUIRE(on_caller.await(1));
    BOOST_TEST(full.workers.stats().running_on_callers == 1U);
    full.blocked.open();
    BOOST_TEST(eventually([&] { return full.workers.stats().completed == 3; }));
    BOOST_TEST(!full.workers.join_for(1ms));
}

BOOST_AUTO_TEST_CASE(what_a_caller_run_task_throws_does_not_reach_the_caller)
{
    full_pool full(caller_runs);
    const auto fail = [] { throw std::runtime_error("broken"); };
    asio::post(full.workers, fail);
    asio::post(full.workers, fail);
    BOOST_TEST(ending_of(full.workers.submit(fail)) == "broken");
    BOOST_TEST(full.errors.count("broken") == 2U);
    BOOST_TEST(full.workers.stats().failed == 3U);
}

BOOST_AUTO_TEST_CASE(try_post_never_waits_never_runs_inline_and_leaves_a_refused_task_intact)
{
    for (const policy& rule :
         {caller_runs, wait_for_room, wait_for_room_up_to(1h), reject, discard}) {
        BOOST_TEST_INFO_SCOPE(rule.name());
        full_pool full(rule);
        auto function = [value = std::make_unique<int>(7)] { return value ? *value : 0; };
        const bool taken = full.workers.try_post(std::move(function));
        BOOST_TEST(!taken);
        BOOST_TEST(function() == 7); // NOLINT(bugprone-use-after-move)
        BOOST_TEST(full.workers.stats().completed == 0U);
    }
}

BOOST_AUTO_TEST_CASE(wait_for_room_holds_threads_and_lets_them_in_one_by_one_in_order)
{
    pool worker(one_thread(bounded(1, wait_for_room)));
    std::atomic<std::size_t> returned = 0;
    std::vector<std::jthread> producers;
    const std::array<gate, 6> steps;
    asio::post(worker, steps[0].task());
    asio::post(worker, steps[1].task());
    for (std::size_t i = 2; i < steps.size(); ++i) {
        producers.emplace_back([&, i, step = steps[i].task()] {
            if (i % 2 == 0)
                asio::post(worker, step);
            else
                worker.submit(step);
            ++returned;
        });
        BOOST_REQUIRE(reaches(worker, &pool_stats::waiting, i - 1));
    }
    check_accounts(worker);
    for (std::size_t i = 0; i < producers.size(); ++i) {
        BOOST_TEST(returned == i);
        BOOST_TEST(worker.stats().queued == 1U);
        steps[i].open();
        BOOST_REQUIRE(steps[i + 1].await(1));
        producers[i].join();
    }
    BOOST_TEST(worker.stats().waited == 4U);
}

BOOST_AUTO_TEST_CASE(a_limited_wait_ends_in_a_refusal_or_in_a_place)
{
    full_pool full(wait_for_room_up_to(5ms));
    bool ran = false;
    const auto start = std::chrono::steady_clock::now();
    BOOST_TEST(result_of([&] { full.workers.submit([&] { ran = true; }); }) == "full");
    BOOST_TEST((std::chrono::steady_clock::now() - start >= 5ms));

    const std::jthread opener([&] {
        reaches(full.workers, &pool_stats::waiting, 1);
        full.blocked.open();
    });
    BOOST_TEST(ending_of(full.workers.submit(wait_for_room_up_to(1h), nothing)) == "ok");
    full.finish();
    BOOST_TEST(!ran);
    BOOST_TEST(full.workers.stats().rejected == 1U);
}

BOOST_AUTO_TEST_CASE(spill_to_sends_every_kind_of_task_to_the_other_executor)
{
    pool other(1);
    const std::thread::id there = other.submit(thread_id).get();
    for (const asio::any_io_executor& target :
         std::vector<asio::any_io_executor>{other.get_executor(), asio::make_strand(other)}) {
        full_pool full(spill_to(target));
        std::vector<std::thread::id> ran_on;
        const auto record = [&] { ran_on.push_back(thread_id()); };
        asio::post(full.workers, record);
        BOOST_TEST(full.workers.try_post(record));
        full.workers.submit(record).get();
        BOOST_TEST(ran_on == std::vector(3, there));
        BOOST_TEST(full.workers.stats().spilled == 3U);
        other.wait_idle();
    }
}

BOOST_AUTO_TEST_CASE(a_task_spills_one_hop_at_most)
{
    full_pool second(reject);
    full_pool first(spill_to(second.workers.get_executor()));
    second.workers.reconfigure({.queue = bounded(1, spill_to(first.workers.get_executor()))});
    BOOST_TEST(result_of([&] { first.workers.submit(nothing); }) == "full");
    BOOST_TEST(!first.workers.try_post(nothing));
    BOOST_TEST(first.workers.stats().spilled == 2U);
    BOOST_TEST(second.workers.stats().spilled == 0U);
    BOOST_TEST(second.workers.stats().rejected == 2U);
}

BOOST_AUTO_TEST_CASE(reject_throws_and_discard_puts_the_error_in_the_future)
{
    full_pool full(reject);
    BOOST_TEST(result_of([&] { full.workers.submit(nothing); }) == "full");
    BOOST_TEST(ending_of(full.workers.submit(discard, nothing)) == "dropped");
    BOOST_TEST(full.workers.stats().rejected == 1U);
    BOOST_TEST(full.workers.stats().dropped == 1U);
}

BOOST_AUTO_TEST_CASE(discard_oldest_evicts_only_tasks_from_the_pools_own_calls)
{
    std::string ran;
    pool worker(one_thread(bounded(3, discard_oldest)));
    const gate blocked;
    asio::post(worker, blocked.task());
    asio::post(worker, [&] { ran += 'a'; });
    auto oldest = worker.submit([&] { ran += 'b'; });
    BOOST_TEST(worker.try_post([&] { ran += 'c'; }));
    BOOST_TEST(worker.try_post([&] { ran += 'd'; }));
    BOOST_TEST(ending_of(oldest) == "dropped");
    worker.submit([&] { ran += 'e'; });
    blocked.open();
    worker.join();
    BOOST_TEST(ran == "ade");
    BOOST_TEST(worker.stats().dropped == 2U);
    check_accounts(worker);
}

BOOST_AUTO_TEST_CASE(discard_oldest_spares_a_task_whose_worker_has_yet_to_take_it)
{
    std::string order;
    meeting all_offered(2);
    options settings = one_thread(bounded(1, discard_oldest));
    settings.on_thread_start = [&] { all_offered.attend(); };
    pool worker(settings);
    for (const char name : {'a', 'b', 'c'})
        BOOST_TEST(worker.try_post([&order, name] { order += name; }));
    all_offered.attend();
    worker.join();
    BOOST_TEST(order == "ac");
}

BOOST_AUTO_TEST_CASE(discard_oldest_drops_the_new_task_if_there_is_none_to_evict)
{
    for (const queue_options& queue : {bounded(1, discard_oldest), synchronous(discard_oldest)}) {
        pool worker(one_thread(queue));
        const gate blocked;
        for (std::size_t i = 0; i <= queue.capacity(); ++i)
            asio::post(worker, blocked.task());
        BOOST_TEST(ending_of(worker.submit(nothing)) == "dropped");
    }
}

BOOST_AUTO_TEST_CASE(discard_oldest_gets_no_place_from_a_task_that_still_waits_for_one)
{
    pool worker(one_thread(bounded(1, discard_oldest)));
    std::jthread waiter;
    const gate blocked;
    asio::post(worker, blocked.task());
    asio::post(worker, nothing);
    waiter = std::jthread([&] { worker.submit(wait_for_room, nothing); });
    BOOST_REQUIRE(reaches(worker, &pool_stats::waiting, 1));
    BOOST_TEST(!worker.try_post(nothing));
    BOOST_TEST(worker.stats().queued == 1U);
    BOOST_TEST(worker.stats().waiting == 1U);
}

BOOST_AUTO_TEST_CASE(a_users_handler_may_run_keep_retry_or_drop_the_task)
{
    std::vector<task> kept;
    full_pool full(hand_to([&](task refused, pool&) { kept.push_back(std::move(refused)); }));
    auto run = full.workers.submit(thread_id);
    auto retried = full.workers.submit(thread_id);
    auto dropped = full.workers.submit(thread_id);
    BOOST_REQUIRE(kept.size() == 3U);
    BOOST_TEST(!run.is_ready());

    kept[0]();
    BOOST_TEST(run.get() == thread_id());
    BOOST_CHECK_THROW(kept[0](), std::logic_error);

    BOOST_TEST(!full.workers.try_post(std::move(kept[1])));
    full.blocked.open();
    full.workers.wait_idle();
    BOOST_TEST(full.workers.try_post(std::move(kept[1])));
    BOOST_TEST(retried.get() != thread_id());

    kept.clear();
    BOOST_TEST(ending_of(dropped) == "dropped");
}

BOOST_AUTO_TEST_CASE(a_handler_cannot_be_refused_so_an_outside_thread_waits_past_an_allowance)
{
    for (const policy& rule : refusing_policies()) {
        BOOST_TEST_INFO_SCOPE(rule.name());
        full_pool full(rule);
        std::atomic<int> ran = 0;
        const auto post = [&] { asio::post(full.workers, [&] { ++ran; }); };
        for (int i = 0; i < 1024; ++i)
            post();
        {
            const std::jthread first(post), second(post);
            BOOST_TEST(reaches(full.workers, &pool_stats::waiting, 2));
            BOOST_TEST(full.workers.stats().over_bound == 1024U);
            full.blocked.open();
        }
        full.finish();
        BOOST_TEST(ran == 1026);
        BOOST_TEST(full.workers.stats().could_not_refuse == 1026U);
        BOOST_TEST(full.errors.count() == 1U);
        BOOST_TEST(full.errors.count("use try_post") == 1U);
    }
}

BOOST_AUTO_TEST_CASE(a_handler_cannot_be_refused_so_another_pools_worker_queues_over_the_bound)
{
    pool io(1);
    for (const policy& rule : refusing_policies()) {
        BOOST_TEST_INFO_SCOPE(rule.name());
        full_pool full(rule);
        BOOST_TEST(ending_of(io.submit([&] { asio::post(full.workers, nothing); })) == "ok");
        const pool_stats stats = full.workers.stats();
        BOOST_TEST(stats.over_bound == 1U);
        BOOST_TEST(stats.queued_over_bound == 1U);
        BOOST_TEST(stats.could_not_refuse == 1U);
        full.finish();
        BOOST_TEST(full.workers.stats().completed == 3U);
    }
}

BOOST_AUTO_TEST_CASE(follow_ups_are_queued_over_the_bound_under_every_policy)
{
    pool other(1);
    for (const policy& rule : each_policy(other)) {
        BOOST_TEST_INFO_SCOPE(rule.name());
        pool worker(one_thread(bounded(1, rule)));
        const gate blocked;
        asio::post(worker, [&worker, wait = blocked.task()] {
            for (int i = 0; i < 3; ++i)
                asio::post(worker, nothing);
            wait();
        });
        BOOST_REQUIRE(blocked.await(1));
        asio::post(asio::require(worker.get_executor(), asio::execution::outstanding_work.tracked),
                   nothing);
        BOOST_TEST(worker.stats().queued == 4U);
        BOOST_TEST(worker.stats().queued_over_bound == 3U);
        blocked.open();
        worker.join();
        BOOST_TEST(worker.stats().completed == 5U);
    }
}

BOOST_AUTO_TEST_CASE(follow_ups_grow_the_pool_as_new_work_does)
{
    pool workers({.core_threads = 1, .max_threads = 3, .queue = synchronous(reject)});
    const gate blocked;
    asio::post(workers, [&workers, wait = blocked.task()] {
        asio::post(workers, wait);
        asio::post(workers, wait);
        wait();
    });
    BOOST_TEST(blocked.await(3));
}

BOOST_AUTO_TEST_CASE(the_pools_own_calls_bound_fan_out_from_inside_a_task)
{
    pool worker(one_thread(bounded(2, reject)));
    const auto fan_out = [&] {
        int taken = 0;
        for (int i = 0; i < 10; ++i)
            taken += worker.try_post(nothing) ? 1 : 0;
        return std::to_string(taken) + ' ' + result_of([&] { worker.submit(nothing); });
    };
    BOOST_TEST(worker.submit(fan_out).get() == "2 full");
}

BOOST_AUTO_TEST_CASE(a_held_pool_makes_nobody_wait_and_runs_nothing_early)
{
    for (const policy& rule : {caller_runs, wait_for_room, reject}) {
        pool io(one_thread(bounded(1, rule)), held);
        int ran = 0;
        for (int i = 0; i < 5; ++i)
            asio::post(io, [&] { ++ran; });
        BOOST_TEST(ran == 0);
        BOOST_TEST(io.run() == 5U);
    }
}

BOOST_AUTO_TEST_SUITE_END()
