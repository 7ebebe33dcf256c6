// SPDX-License-Identifier: BSL-1.0

// Faults that other thread pools have had in production. Allocation failure is in test/memory.

#include "base/platform/system.hpp"
#include "support/awaiting.hpp"
#include "support/child_process.hpp"
#include "support/scenarios.hpp"

#include <spillway/async.hpp>

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <deque>
#include <latch>
#include <map>
#include <set>

BOOST_AUTO_TEST_SUITE(known_faults)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(the_last_worker_retires_just_as_a_task_arrives)
{
    for (const duration keep_alive : {duration(1ms), duration(0)}) {
        pool worker({.core_threads = 0, .keep_alive = keep_alive, .queue = unbounded()});
        // The pauses sweep across the moment of retirement.
        for (duration pause = keep_alive - 100us; pause < keep_alive + 200us; pause += 2us) {
            std::this_thread::sleep_for(pause);
            BOOST_REQUIRE_EQUAL(ending_of(worker.submit(nothing)), "ok");
        }
        BOOST_TEST(reaches(worker, &pool_stats::threads, 0));
    }
}

BOOST_AUTO_TEST_CASE(workers_that_time_out_together_stay_at_core)
{
    pool workers(
        {.core_threads = 3, .max_threads = 12, .keep_alive = 1ms, .queue = synchronous(reject)});
    for (int round = 0; round < 15; ++round) {
        const gate blocked;
        fill(workers, blocked);
        blocked.open();
        BOOST_REQUIRE(reaches(workers, &pool_stats::threads, 3));
        workers.wait_idle();
    }
    BOOST_TEST(workers.stats().threads_retired == 15U * 9);
}

BOOST_AUTO_TEST_CASE(with_one_idle_worker_two_tasks_that_wait_for_each_other_both_start)
{
    for (int round = 0; round < 100; ++round) {
        meeting both(2);
        pool workers(
            {.core_threads = 1,
             .max_threads = 2,
             .queue = round % 2 ? synchronous(reject) : unbounded(),
             .growth = round % 2 ? growth_order::queue_first : growth_order::threads_first});
        workers.submit(nothing).get();
        auto first = workers.submit([&] { return both.attend(); });
        auto second = workers.submit([&] { return both.attend(); });
        BOOST_REQUIRE(first.get() && second.get());
    }
}

const std::array<void (*)(pool&), 5> ways_to_shut_down{
    [](pool& target) { target.close(); }, [](pool& target) { target.stop(); },
    [](pool& target) { target.cancel(); }, [](pool& target) { target.drain(1ms); },
    [](pool& target) { target.join(); }};

BOOST_AUTO_TEST_CASE(submissions_that_race_shutdown_are_run_or_refused)
{
    for (std::size_t round = 0; round < 100; ++round) {
        pool workers({.core_threads = round % 2,
                      .max_threads = 3,
                      .queue = bounded(2, round % 3 ? wait_for_room : caller_runs)});
        std::atomic<std::size_t> ran = 0;
        std::array<std::vector<future<void>>, 2> accepted;
        std::latch start(3);
        const auto produce = [&](std::vector<future<void>>& futures) {
            start.arrive_and_wait();
            result_of([&] {
                for (int i = 0; i < 50; ++i)
                    futures.push_back(workers.submit([&] { ++ran; }));
            });
        };
        {
            const std::jthread first(produce, std::ref(accepted[0]));
            const std::jthread second(produce, std::ref(accepted[1]));
            start.arrive_and_wait();
            ways_to_shut_down[round % 5](workers);
        }
        workers.join();

        std::map<std::string, std::size_t> endings;
        for (auto& futures : accepted) {
            for (future<void>& result : futures)
                ++endings[ending_of(result)];
        }
        BOOST_TEST(endings["ok"] == ran);
        BOOST_TEST(endings["aborted"] == workers.stats().cancelled);
        BOOST_TEST(endings.size() == 2U);
        if (round % 5 == 0 || round % 5 == 4) // close() and join() run whatever they admit
            BOOST_TEST(endings["aborted"] == 0U);
        check_accounts(workers);
    }
}

// What a producer that waits for room in a blocked pool gets once `event` has happened.
std::string waiting_producer_after(const std::function<void(pool&)>& event)
{
    pool worker(one_thread(bounded(1, wait_for_room_up_to(patience))));
    const gate blocked;
    fill(worker, blocked);
    std::string result;
    std::jthread producer([&] { result = result_of([&] { worker.submit(nothing); }); });
    BOOST_TEST(reaches(worker, &pool_stats::waiting, 1));
    event(worker);
    BOOST_TEST(worker.stats().waiting == 0U);
    producer.join();
    return result;
}

BOOST_AUTO_TEST_CASE(a_blocked_producer_wakes_after_a_capacity_change_or_shutdown)
{
    const auto change = [](reconfiguration limits) {
        return [limits](pool& target) { target.reconfigure(limits); };
    };
    BOOST_TEST(waiting_producer_after(change({.queue = bounded(2, reject)})) == "ok");
    BOOST_TEST(waiting_producer_after(change({.queue = unbounded()})) == "ok");
    BOOST_TEST(waiting_producer_after(change({.max_threads = 2})) == "ok");
    for (std::size_t way = 0; way < 4; ++way)
        BOOST_TEST(waiting_producer_after(ways_to_shut_down[way]) == "closed");
}

BOOST_AUTO_TEST_CASE(a_blocked_producer_wakes_after_reaping)
{
    pool worker(
        {.core_threads = 0, .keep_alive = 0s, .queue = synchronous(wait_for_room_up_to(patience))});
    const auto produce = [&] {
        for (int i = 0; i < 300; ++i)
            result_of([&] { worker.submit(nothing).get(); });
    };
    {
        const std::jthread first(produce), second(produce), third(produce);
    }
    BOOST_TEST(worker.stats().completed == 900U);
    BOOST_TEST(reaches(worker, &pool_stats::threads, 0));
}

BOOST_AUTO_TEST_CASE(a_resize_races_shutdown)
{
    for (std::size_t round = 0; round < 50; ++round) {
        std::atomic<int> alive = 0;
        pool workers({.core_threads = 2,
                      .queue = unbounded(),
                      .prestart = true,
                      .on_thread_start = [&] { ++alive; },
                      .on_thread_stop = [&] { --alive; }});
        std::latch start(2);
        const std::jthread resizer([&] {
            start.arrive_and_wait();
            for (const std::size_t size : {5U, 1U, 4U, 2U, 6U})
                workers.reconfigure({.core_threads = size, .max_threads = size});
        });
        start.arrive_and_wait();
        ways_to_shut_down[round % 5](workers);
        BOOST_REQUIRE(workers.join_for(patience));
        BOOST_TEST(alive == 0);
        BOOST_TEST(workers.stats().threads == 0U);
    }
}

BOOST_AUTO_TEST_CASE(a_resize_is_made_from_inside_a_task)
{
    meeting all(3);
    pool workers(1);
    const auto grow_and_shrink = [&] {
        for (int i = 0; i < 2; ++i)
            asio::post(workers, [&] { all.attend(); });
        workers.reconfigure({.core_threads = 3, .max_threads = 3});
        const bool met = all.attend();
        workers.reconfigure({.core_threads = 1, .max_threads = 1});
        return met;
    };
    BOOST_TEST(workers.submit(grow_and_shrink).get());
    BOOST_TEST(reaches(workers, &pool_stats::threads, 1));
}

BOOST_AUTO_TEST_CASE(a_task_joins_its_own_pool)
{
    pool worker(one_thread(synchronous(caller_runs)));
    const std::array<std::function<void()>, 5> waits{
        [&] { worker.join(); }, [&] { worker.join_for(1h); }, [&] { worker.wait_idle(); },
        [&] { worker.drain(1h); }, [&] { worker.run(); }};
    const auto check_each = [&] {
        for (const auto& wait : waits)
            BOOST_TEST(mentions(ending_of(worker.submit(wait)), "would wait for itself"));
    };
    check_each();
    const gate blocked;
    fill(worker, blocked);
    check_each(); // now on the caller
    BOOST_TEST(!worker.stats().closed);
}

BOOST_AUTO_TEST_CASE(a_task_drops_the_last_reference_to_its_pool)
{
    const std::string text = standard_error_of([] {
        auto owner = std::make_shared<pool>(1);
        const gate blocked;
        asio::post(*owner, [owner, wait = blocked.task()] { wait(); });
        owner.reset();
        blocked.open();
        std::this_thread::sleep_for(patience);
    });
    BOOST_TEST(text == "spillway: pool \"pool\" was destroyed by one of its own tasks\nterminated");
}

// What it registers runs after the destructors of later static pools, and before the test
// framework's.
void say_when_destroyed()
{
    BOOST_REQUIRE(std::atexit([] {
                      std::fputs("destroyed", stderr);
                      std::_Exit(0);
                  }) == 0);
}

void call_exit()
{
    std::exit(0); // NOLINT(concurrency-mt-unsafe)
}

BOOST_AUTO_TEST_CASE(a_task_calls_exit_while_workers_of_two_static_pools_wait_for_it)
{
    const std::string text = standard_error_of([] {
        say_when_destroyed();
        static pool front(1), back(2);
        const auto await_exit = [] {
            back.submit(call_exit).wait_for(patience); // an untimed wait might run it
        };
        front.submit([&] { back.submit(await_exit).get(); }).get();
    });
    BOOST_TEST(text == "destroyed");
}

BOOST_AUTO_TEST_CASE(a_task_that_runs_on_its_caller_calls_exit)
{
    const std::string text = standard_error_of([] {
        say_when_destroyed();
        static pool cpu(one_thread(synchronous(caller_runs)));
        cpu.submit(wait_for_stop);
        cpu.submit(call_exit);
    });
    BOOST_TEST(text == "destroyed");
}

template <class T>
struct arena_allocator : std::allocator<T>
{
    template <class Other>
    struct rebind
    {
        using other = arena_allocator<Other>;
    };

    explicit arena_allocator(std::string& log) noexcept : log(&log) {}

    template <class Other>
    arena_allocator(const arena_allocator<Other>& other) noexcept : log(other.log)
    {
    }

    void deallocate(T* memory, std::size_t count)
    {
        *log += "freed ";
        std::allocator<T>::deallocate(memory, count);
    }

    std::string* log;
};

BOOST_AUTO_TEST_CASE(a_handler_that_never_runs_is_the_last_owner_of_its_allocators_memory)
{
    std::string log;
    {
        pool worker(one_thread(unbounded()), held);
        asio::post(worker,
                   asio::bind_allocator(arena_allocator<char>(log),
                                        [arena = on_destruction([&] { log += "gone"; }),
                                         line = std::array<char, 100>()] { return line.size(); }));
    }
    BOOST_TEST(log == "freed gone");
}

#ifdef SPILLWAY_USES_LINUX
// A yield would never let the preempted producer finish the task that is to be evicted.
BOOST_AUTO_TEST_CASE(a_real_time_thread_evicts_what_a_preempted_producer_is_queueing)
{
    pool worker(one_thread(bounded(1, discard_oldest)));
    const gate blocked;
    occupy(worker, blocked);
    cpu_set_t one_cpu{};
    CPU_SET(sched_getcpu(), &one_cpu);
    const std::jthread ordinary([&](const std::stop_token& stop) {
        sched_setaffinity(0, sizeof one_cpu, &one_cpu);
        while (!stop.stop_requested())
            static_cast<void>(
                worker.try_post([bulk = std::array<char, 4096>()] { return bulk.size(); }));
    });
    int taken = 0;
    std::jthread([&] {
        sched_setaffinity(0, sizeof one_cpu, &one_cpu);
        const sched_param lowest{1};
        sched_setscheduler(0, SCHED_FIFO,
                           &lowest); // without the privilege it is an ordinary thread
        for (const auto end = std::chrono::steady_clock::now() + patience;
             taken < 200 && std::chrono::steady_clock::now() < end;) {
            std::this_thread::sleep_for(50us); // to preempt the other at some new point
            taken += worker.try_post(nothing) ? 1 : 0;
        }
    }).join();
    BOOST_TEST(taken == 200);
}
#endif

BOOST_AUTO_TEST_CASE(a_handler_calls_exit_and_so_destroys_its_static_pool)
{
    const std::string text = standard_error_of([] {
        say_when_destroyed();
        static pool io(3, held);
        asio::steady_timer timer(io, 1ms);
        timer.async_wait([](auto) {
            io.async_drain(1h, [](const drain_report&) {});
            call_exit();
        });
        io.run();
        std::fputs("run returned", stderr);
    });
    BOOST_TEST(text == "destroyed");
}

asio::awaitable<void> suspend_for_ever(std::shared_ptr<void> /*local*/, bool on_a_timer)
{
    const auto executor = co_await asio::this_coro::executor;
    asio::steady_timer timer(executor, 1h);
    if (on_a_timer)
        co_await timer.async_wait(asio::use_awaitable);
    for (;;)
        co_await asio::post(executor, asio::use_awaitable);
}

BOOST_AUTO_TEST_CASE(a_pool_is_destroyed_with_coroutines_suspended_on_it)
{
    std::atomic<int> unwound = 0;
    {
        options settings = one_thread(bounded(2, wait_for_room));
        settings.shutdown_grace = 1ms;
        pool worker(settings);
        for (int i = 0; i < 12; ++i) {
            asio::any_io_executor executor = worker.get_executor();
            if (i % 3 == 0)
                executor = asio::make_strand(worker);
            asio::co_spawn(executor, suspend_for_ever(on_destruction([&] { ++unwound; }), i % 2),
                           asio::detached);
        }
        BOOST_TEST(unwound == 0);
    }
    BOOST_TEST(unwound == 12);
}

BOOST_AUTO_TEST_CASE(a_pool_is_destroyed_with_tasks_whose_destructors_post)
{
    pool other(1);
    for (const policy& rule : each_policy(other)) {
        BOOST_TEST_INFO_SCOPE(rule.name());
        int destroyed = 0, ran = 0;
        std::function<std::function<void()>(pool&, int)> posting_task = [&](pool& target,
                                                                            int more) {
            return [&ran, note = on_destruction([&, more] {
                              ++destroyed;
                              if (more > 0)
                                  asio::post(target, posting_task(target, more - 1));
                          })] { ++ran; };
        };
        {
            pool worker(one_thread(bounded(2, rule)), held);
            asio::post(worker, posting_task(worker, 9));
            worker.submit(posting_task(worker, 9));
            BOOST_TEST(destroyed == 0);
        }
        BOOST_TEST(destroyed == 20);
        BOOST_TEST(ran == 0);
    }
}

// Runs a task and a refusal through a pool in which every hook, and the policy, calls `action`.
void visit_every_hook(const std::function<void(pool&, const char* hook)>& action,
                      const std::function<void(pool&, std::exception_ptr)>& on_error)
{
    pool* self = nullptr; // the hooks outlast the start of its destructor
    const auto hook = [&](const char* name) {
        return [&, name](auto&&...) { action(*self, name); };
    };
    pool worker({.core_threads = 1,
                 .queue = synchronous(hand_to(hook("policy"))),
                 .on_thread_start = hook("on_thread_start"),
                 .on_thread_stop = hook("on_thread_stop"),
                 .before_task = hook("before_task"),
                 .after_task = hook("after_task"),
                 .on_refusal = hook("on_refusal"),
                 .on_termination = hook("on_termination"),
                 .on_error = [&](auto error) { on_error(*self, error); }});
    self = &worker;
    const gate blocked;
    fill(worker, blocked);
    BOOST_TEST(ending_of(worker.submit(nothing)) == "dropped");
    blocked.open();
    BOOST_TEST(worker.join_for(patience));
    BOOST_TEST(worker.stats().completed >= 1U);
    check_accounts(worker);
}

void throw_its_name(pool&, const char* hook)
{
    throw std::runtime_error(hook);
}

BOOST_AUTO_TEST_CASE(a_hook_or_a_policy_throws)
{
    error_log errors;
    visit_every_hook(throw_its_name, [&](pool&, const auto& error) { errors.handler()(error); });
    const std::vector<std::string> expected{"on_thread_start", "before_task", "on_refusal",
                                            "policy",          "after_task",  "on_thread_stop",
                                            "on_termination"};
    BOOST_TEST(errors.messages() == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(an_error_handler_throws)
{
    const std::string text = standard_error_of([] {
        visit_every_hook(throw_its_name, [](pool&, auto) { throw std::runtime_error("again"); });
    });
    BOOST_TEST(std::ranges::count(text, '\n') == 7);
    BOOST_TEST(mentions(text, "on_termination (and the error handler threw: again)"));
}

BOOST_AUTO_TEST_CASE(a_hook_an_error_handler_or_a_policy_calls_back_into_the_pool)
{
    std::atomic<int> calls = 0;
    const auto call_back = [&](pool& target) {
        target.reconfigure({.keep_alive = target.settings().keep_alive + 1s});
        target.prestart();
        if (target.stats().stopped)
            target.cancel();
        asio::post(asio::require(target.get_executor(), asio::execution::outstanding_work.tracked),
                   nothing);
    };
    std::mutex mutex;
    std::set<std::string> seen;
    visit_every_hook(
        [&](pool& target, const char* hook) {
            std::unique_lock lock(mutex);
            if (!seen.emplace(hook).second) // or the tasks that the hooks post would never end
                return;
            lock.unlock();
            call_back(target);
            throw_its_name(target, hook);
        },
        [&](pool& target, const std::exception_ptr& error) {
            call_back(target);
            calls +=
                mentions(result_of([&] { std::rethrow_exception(error); }), "abandoned") ? 0 : 1;
        });
    BOOST_TEST(calls == 7);
}

BOOST_AUTO_TEST_CASE(thread_creation_fails_at_each_point_where_it_can)
{
    // Threads are started by the constructor, a task, a resize, an I/O handler and a restart.
    for (int failing = 1; failing <= 6; ++failing) {
        BOOST_TEST_INFO_SCOPE("attempt " << failing);
        std::atomic<int> attempts = 0;
        error_log errors;
        pool workers({.core_threads = 1,
                      .max_threads = 2,
                      .queue = synchronous(wait_for_room),
                      .prestart = true,
                      .make_thread = failing_when([&] { return ++attempts == failing; }),
                      .on_error = errors.handler()});
        const gate blocked;
        asio::post(workers, blocked.task());
        workers.submit(blocked.task());
        BOOST_REQUIRE(blocked.await(2));
        workers.reconfigure({.core_threads = 3, .max_threads = 4});
        asio::post(workers, blocked.task());
        BOOST_REQUIRE(blocked.await(3));
        asio::post(static_cast<asio::io_context&>(workers), blocked.task());
        BOOST_REQUIRE(blocked.await(4));
        blocked.open();
        workers.join();
        workers.restart();
        BOOST_TEST(ending_of(workers.submit(nothing)) == "ok");
        workers.join();
        BOOST_TEST(workers.stats().completed + workers.stats().io_handlers == 5U);
        BOOST_TEST(workers.stats().thread_start_failures == 1U);
        BOOST_TEST(errors.count("could not be started") == 1U);
    }
}

BOOST_AUTO_TEST_CASE(an_interruption_meant_for_one_task_does_not_reach_the_next)
{
    pool worker({.core_threads = 1, .queue = unbounded(), .interrupt_on_cancel = true});
    const auto next_is_clean = [&] {
        return ending_of(worker.submit(boost::this_thread::interruption_point)) == "ok";
    };
    for (const bool has_interruption_point : {true, false}) {
        const gate blocked;
        auto target = worker.submit([=, wait = blocked.task()] {
            wait();
            if (has_interruption_point)
                boost::this_thread::interruption_point();
        });
        BOOST_REQUIRE(blocked.await(1));
        target.cancel();
        blocked.open();
        BOOST_TEST(ending_of(target) == (has_interruption_point ? "interrupted" : "ok"));
        BOOST_TEST(next_is_clean());
    }
    for (int round = 0; round < 1000; ++round) { // now as the task ends
        std::latch started(1);
        auto target = worker.submit([&] { started.count_down(); });
        started.wait();
        target.cancel();
        BOOST_REQUIRE(next_is_clean());
    }
}

BOOST_AUTO_TEST_CASE(full_pools_post_to_each_other)
{
    pool other(1);
    for (const policy& rule : each_policy(other)) {
        for (const std::size_t size : {2U, 3U}) {
            BOOST_TEST_INFO_SCOPE(rule.name() << " in a ring of " << size);
            meeting all_full(size);
            std::atomic<std::size_t> ran = 0;
            std::deque<pool> ring;
            for (std::size_t i = 0; i < size; ++i)
                ring.emplace_back(one_thread(bounded(1, rule)));
            for (std::size_t i = 0; i < size; ++i) {
                asio::post(ring[i], [&, i] {
                    asio::post(ring[i], nothing);
                    all_full.attend();
                    for (int n = 0; n < 20; ++n)
                        asio::post(ring[(i + 1) % size], [&] { ++ran; });
                });
            }
            BOOST_REQUIRE(eventually([&] { return ran == 20 * size; }));
            for (pool& member : ring)
                member.join();
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
