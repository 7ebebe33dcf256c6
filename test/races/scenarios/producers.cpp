// SPDX-License-Identifier: BSL-1.0

// A producer that finds the pool full is let in, or told, as soon as that is due.

#include "parts.hpp"

#include <atomic>
#include <stdexcept>

namespace races {
namespace {

const scenario waiting_producer_gets_room("waiting_producer_gets_room", [] {
    auto settings = sized(pick(2), 1, spillway::bounded(1 + pick(2), spillway::wait_for_room));
    if (maybe())
        settings.queue = spillway::synchronous(spillway::wait_for_room);
    if (maybe())
        settings.keep_alive = 0ms;
    latch done(5);
    pool worker(settings);
    const auto produce = [&](int tasks, int& last) {
        for (int i = 1; i <= tasks; ++i) {
            asio::post(worker, [&done, &last, i] {
                expect(std::exchange(last, i) == i - 1, "one producer's tasks ran out of order");
                done.count_down();
            });
        }
    };
    int last[2] = {};
    std::jthread other([&] { produce(2, last[0]); });
    produce(3, last[1]);
    other.join();
    done.wait();
    expect_all_ended(worker, 5);
});

// The worker goes from one task straight to the next, which lasts until the producer is let in.
const scenario room_behind_a_blocking_task("room_behind_a_blocking_task", [] {
    latch gate, let_in;
    pool worker(sized(1, 1, spillway::bounded(1, spillway::wait_for_room)));
    asio::post(worker, gate.waiter());
    asio::post(worker, let_in.waiter());
    std::jthread producer([&] {
        asio::post(worker, [] {});
        let_in.count_down();
    });
    maybe_let_workers_sleep();
    gate.count_down();
    producer.join();
    expect_all_ended(worker, 3);
});

const scenario waiting_producer_against_change("waiting_producer_against_change", [] {
    latch started, gate;
    pool workers(sized(1, 1, spillway::bounded(1, spillway::wait_for_room)));
    asio::post(workers, [&] {
        started.count_down();
        gate.wait();
    });
    started.wait();
    auto queued = workers.submit([] {});
    std::jthread producer([&] {
        try {
            workers.submit([] {});
        } catch (const spillway::refused& refusal) {
            expect(refusal.code() == spillway::errc::closed, "the wrong refusal");
        }
    });
    maybe_let_workers_sleep();
    switch (pick(5)) {
    case 0: workers.reconfigure({.queue = spillway::bounded(2, spillway::wait_for_room)}); break;
    case 1: workers.reconfigure({.max_threads = 2}); break;
    case 2: workers.close(); break;
    case 3: workers.stop(); break;
    default: queued.cancel();
    }
    producer.join();
    gate.count_down();
    expect_all_ended(workers, 3);
});

const scenario wait_limit_against_room("wait_limit_against_room", [] {
    int runs = 0;
    latch gate;
    pool worker(sized(1, 1, spillway::synchronous(spillway::wait_for_room_up_to(brief))));
    give(worker, gate.waiter());
    std::jthread producer([&] {
        const bool ran = submit_and_wait(worker, [&] { ++runs; });
        expect(runs == ran, "the producer is wrong about its task");
    });
    pass_time(brief);
    gate.count_down();
    producer.join();
    expect(expect_all_ended(worker, 2).completed == 1U + runs, "a refused task ran");
});

const scenario full_pools_post_to_each_other("full_pools_post_to_each_other", [] {
    latch both_full(2), done(2);
    pool first(sized(1, 1, spillway::synchronous(spillway::wait_for_room)));
    pool second(sized(1, 1, spillway::synchronous(spillway::wait_for_room)));
    const auto post_to = [&](pool& other) {
        return [&] {
            both_full.meeting()();
            give(other, done.counter());
        };
    };
    give(first, post_to(second));
    give(second, post_to(first));
    done.wait();
    expect_all_ended(first, 2);
    expect_all_ended(second, 2);
});

const scenario callers_against_change("callers_against_change", [] {
    int runs[2] = {};
    std::atomic<int> started = 0, followed_up = 0;
    latch gate;
    auto settings = sized(1, 1, spillway::synchronous(spillway::caller_runs));
    settings.on_error = [](const std::exception_ptr&) {};
    pool worker(settings);
    give(worker, gate.waiter());
    const auto produce = [&](int& ran) {
        for (int i = 0; i < 3; ++i) {
            asio::post(worker, [&, home = std::this_thread::get_id(), fails = pick(4) == 0] {
                ++started;
                if (std::this_thread::get_id() == home)
                    ++ran;
                asio::post(worker, [&] { ++followed_up; });
                if (fails)
                    throw std::runtime_error("broken");
            });
        }
    };
    std::jthread first([&] { produce(runs[0]); }), second([&] { produce(runs[1]); });
    if (maybe()) {
        worker.reconfigure({.queue = spillway::bounded(8, spillway::caller_runs)});
        const auto home = std::this_thread::get_id();
        asio::post(worker,
                   [home] { expect(std::this_thread::get_id() != home, "it was not full"); });
    }
    gate.count_down();
    worker.join();
    first.join();
    second.join();
    expect(followed_up == started, "join did not wait for a task on its caller");
    const spillway::pool_stats s = worker.stats();
    expect(s.caller_ran == 0U + runs[0] + runs[1], "the tasks on callers are miscounted");
    expect(s.submitted == s.completed + s.failed + s.queued, "the counters do not add up");
});

const scenario policies_against_stop("policies_against_stop", [] {
    const spillway::policy rules[] = {spillway::caller_runs, spillway::discard,
                                      spillway::discard_oldest, spillway::wait_for_room};
    int runs[4] = {};
    pool worker(sized(1, 1, spillway::bounded(1, rules[pick(4)])));
    std::jthread poster([&] {
        for (int i = 0; i < 2; ++i)
            static_cast<void>(worker.try_post([&runs, i] { ++runs[i]; }));
    });
    std::jthread submitter([&] {
        for (int i = 2; i < 4; ++i) {
            const bool ran = submit_and_wait(worker, [&runs, i] { ++runs[i]; });
            expect(runs[i] == ran, "the future is wrong about its task");
        }
    });
    if (maybe())
        worker.cancel();
    poster.join();
    submitter.join();
    worker.join();
    expect(expect_all_ended(worker, 4).completed == 0U + runs[0] + runs[1] + runs[2] + runs[3],
           "the tasks that ran are miscounted");
});

} // namespace
} // namespace races
