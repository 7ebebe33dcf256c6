// SPDX-License-Identifier: BSL-1.0

// Work in the `io_context`, which the pool sees only through Asio.

#include "parts.hpp"

#include <boost/asio/defer.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>

#include <functional>

namespace races {
namespace {

const scenario io_against_running_out_of_work("io_against_running_out_of_work", [] {
    int runs = 0;
    pool workers(1 + pick(2), spillway::held);
    asio::io_context& io = workers;
    const std::jthread device([&, work = asio::make_work_guard(io)]() mutable {
        asio::post(io, [&] { asio::post(workers, [&] { asio::post(io, [&] { ++runs; }); }); });
        work.reset();
    });
    workers.run();
    expect(runs == 1, "run returned with work left");
});

// Asio ends the last handler's work, and only then stops.
const scenario arrival_against_last_io("arrival_against_last_io", [] {
    int runs = 0;
    bool was_posted = false;
    latch io_ends;
    pool workers(1 + pick(2), spillway::held);
    asio::post(static_cast<asio::io_context&>(workers), io_ends.counter());
    std::jthread producer([&] {
        if (maybe())
            io_ends.wait();
        was_posted = workers.try_post([&] { ++runs; });
    });
    workers.run();
    producer.join();
    expect(runs == was_posted, "a task was neither run nor refused");
});

const scenario arrival_against_last_guard("arrival_against_last_guard", [] {
    int runs = 0;
    pool workers(1 + pick(2), spillway::held);
    auto work = asio::make_work_guard(static_cast<asio::io_context&>(workers));
    // The watchdog's first round, with its probe, falls at about the same time.
    const auto round = std::chrono::steady_clock::now() + 1ms;
    const auto await_round = [&] { pass_time(round - std::chrono::steady_clock::now()); };
    std::jthread runner([&] { workers.run(); });
    std::jthread dropper([&] {
        await_round();
        work.reset();
    });
    await_round();
    const bool was_posted = workers.try_post([&] { ++runs; });
    const time_passes for_the_dropper;
    runner.join();
    expect(runs == was_posted, "a task was neither run nor refused");
});

// The same while the worker is held up, so that the probe stays in Asio's queue.
const scenario last_guard_against_probe("last_guard_against_probe", [] {
    int runs = 0;
    latch gate;
    auto settings = sized(1, 1, spillway::unbounded());
    settings.prestart = true;
    settings.on_thread_start = gate.waiter();
    pool worker(settings);
    const auto round = std::chrono::steady_clock::now() + 1ms;
    const auto await_round = [&] { pass_time(round - std::chrono::steady_clock::now()); };
    auto work = asio::make_work_guard(static_cast<asio::io_context&>(worker));
    std::jthread joiner([&] { worker.join(); });
    std::jthread dropper([&] {
        await_round();
        work.reset();
    });
    await_round();
    const bool was_posted = worker.try_post([&] { ++runs; });
    const time_passes for_the_dropper;
    dropper.join();
    gate.count_down();
    joiner.join();
    expect(runs == was_posted, "a task was neither run nor refused");
});

// The watchdog's first round, which looks for I/O, is at 1 ms.
const scenario last_guard_against_watchdog("last_guard_against_watchdog", [] {
    pool worker(sized(0, 1, spillway::unbounded()));
    auto work = asio::make_work_guard(static_cast<asio::io_context&>(worker));
    pass_time(1ms);
    work.reset();
    expect(submit_and_wait(worker, [] {}), "the pool stopped by itself");
});

const scenario stop_against_watchdog("stop_against_watchdog", [] {
    pool worker(sized(0, 1, spillway::unbounded()));
    pass_time(1ms);
    static_cast<asio::io_context&>(worker).stop();
    pass_time(brief);
    expect(worker.stopped(), "the stop was lost");
});

const scenario timer_against_retirement("timer_against_retirement", [] {
    auto settings = sized(0, 1, spillway::unbounded());
    settings.keep_alive = maybe() ? brief : 0ms;
    latch rang;
    pool worker(settings);
    asio::steady_timer timer(worker, 2 * brief);
    const auto start = [&] {
        timer.async_wait([&](boost::system::error_code) { rang.count_down(); });
    };
    const time_passes for_the_timer;
    if (maybe())
        start();
    else
        give(worker, start);
    if (maybe())
        worker.join();
    rang.wait();
});

const scenario watchdog_against_busy_workers("watchdog_against_busy_workers", [] {
    pool workers(sized(1, 2, spillway::bounded(8, spillway::reject)));
    // The watchdog's rounds fall on whole milliseconds, and each task ends at one.
    const auto work = [] {
        pass_time(1ms - std::chrono::steady_clock::now().time_since_epoch() % 1ms);
    };
    for (int i = 0; i < 4; ++i)
        give(workers, work);
    workers.wait_idle();
    expect(!workers.stats().stopped, "the pool stopped by itself");
    expect(workers.stats().peak_threads == 1, "the pool grew for I/O that it does not have");
});

const scenario task_against_pollers("task_against_pollers", [] {
    latch both_started(2);
    pool workers(2, spillway::held);
    asio::steady_timer timer(workers, 1000h);
    timer.async_wait([](boost::system::error_code) {});
    const std::jthread runner([&] { workers.run(); });
    maybe_let_workers_sleep();
    if (maybe())
        give(workers, both_started.meeting());
    else
        asio::post(static_cast<asio::io_context&>(workers), both_started.meeting());
    give(workers, both_started.meeting());
    both_started.wait();
    workers.stop();
});

// Handlers come fast enough, and for long enough, that the watchdog thins the pollers.
const scenario blocking_against_thinned_pollers("blocking_against_thinned_pollers", [] {
    latch both_started(2);
    pool workers(2, spillway::held);
    asio::io_context& io = workers;
    const std::function<void(unsigned)> chain = [&](unsigned left) {
        pass_time(100us);
        if (left > 0)
            asio::post(io, [&, left] { chain(left - 1); });
        else if (maybe())
            asio::post(io, both_started.meeting());
        else
            asio::post(workers, both_started.meeting());
    };
    for (int i = 0; i < 2; ++i)
        asio::post(io, [&] { chain(140 + pick(20)); });
    const time_passes for_the_watchdog;
    workers.run();
});

// Asio keeps what a handler defers on that thread until the handler, here the pump, returns.
const scenario deferred_against_blocking_task("deferred_against_blocking_task", [] {
    latch deferred_ran;
    pool workers(2, spillway::held);
    asio::io_context& io = workers;
    asio::post(workers, [&] { asio::defer(io, deferred_ran.counter()); });
    asio::post(workers, deferred_ran.waiter());
    workers.run();
});

const scenario stop_through_io_context("stop_through_io_context", [] {
    pool workers(1 + pick(2), spillway::held);
    const auto work = asio::make_work_guard(workers);
    workers.submit([] {});
    const std::jthread stopper([&] { static_cast<asio::io_context&>(workers).stop(); });
    workers.run();
});

const scenario stop_against_reopening("stop_against_reopening", [] {
    pool worker(1, spillway::held);
    asio::io_context& io = worker;
    worker.run();
    io.restart();
    const auto work = asio::make_work_guard(io);
    const std::jthread stopper([&] { maybe() ? io.stop() : worker.stop(); });
    const time_passes for_a_pool_with_no_worker;
    worker.run();
});

const scenario post_after_stop_through_io_context("post_after_stop_through_io_context", [] {
    latch started;
    auto settings = sized(1 + pick(2), 2, spillway::bounded(8, spillway::reject));
    settings.on_error = [](const std::exception_ptr&) {}; // the handler is abandoned
    pool workers(settings, spillway::held);
    const auto work = asio::make_work_guard(workers);
    give(workers, started.counter());
    const std::jthread stopper([&] {
        started.wait();
        static_cast<asio::io_context&>(workers).stop();
        asio::post(workers, [] { fail("a handler ran that was posted after the stop"); });
    });
    workers.run();
});

// The worker alternates between the two queues, while another thread's pumps come in between.
const scenario order_against_outside_posts("order_against_outside_posts", [] {
    unsigned added = 0, ran = 0, outside_runs = 0;
    latch started;
    pool worker(1, spillway::held);
    std::function<void()> add_two = [&] {
        for (int i = 0; i < 2 && added < 6; ++i) {
            const auto step = [&, turn = added++] {
                expect(turn == ran++, "a handler ran out of its turn");
                add_two();
            };
            if (maybe())
                asio::post(static_cast<asio::io_context&>(worker), step);
            else
                asio::post(worker, step);
        }
    };
    asio::post(static_cast<asio::io_context&>(worker), [&] {
        started.count_down();
        add_two();
    });
    const std::jthread producer([&, work = asio::make_work_guard(worker)]() mutable {
        started.wait();
        for (int i = 0; i < 2; ++i)
            give(worker, [&] { ++outside_runs; });
        work.reset();
    });
    worker.run();
    expect(ran == 6 && outside_runs == 2, "run returned with work left");
});

const scenario marker_against_second_worker("marker_against_second_worker", [] {
    latch both_started(2), posted;
    pool workers(1);
    asio::steady_timer timer(workers, 1000h);
    asio::post(workers, [&] {
        timer.async_wait([](boost::system::error_code) {});
        asio::post(workers, both_started.meeting());
        if (maybe())
            asio::post(workers, [] {});
        posted.count_down();
        both_started.meeting()();
    });
    posted.wait();
    workers.reconfigure({.core_threads = 2, .max_threads = 2});
    both_started.wait();
    workers.wait_idle();
});

} // namespace
} // namespace races
