// SPDX-License-Identifier: BSL-1.0

// No task waits while a worker sleeps, or while the pool should start one.

#include "base/platform/thread_activity.hpp"
#include "parts.hpp"

#include <spillway/cpu_count.hpp>

#include <boost/thread/thread_only.hpp>

// Fixed, so that a seed means the same on every machine.
std::size_t spillway::available_cpus()
{
    return 4;
}

// The system knows nothing of the checker's threads.
int spillway::detail::platform::id_of_this_thread() noexcept
{
    return static_cast<int>(pthread_self());
}

spillway::detail::platform::thread_activity
spillway::detail::platform::activity_of(int thread) noexcept
{
    using enum thread_activity::state;
    return {thread != 0 && races::is_asleep(thread) ? asleep : runnable};
}

namespace races {
namespace {

const scenario post_against_park("post_against_park", [] {
    const std::size_t threads = 1 + pick(2);
    pool workers(sized(threads, threads, spillway::unbounded()));
    const auto produce = [&] {
        for (int round = 0; round < 2; ++round) {
            latch done;
            if (pick(4) == 0)
                await_standstill();
            give(workers, done.counter());
            done.wait();
        }
    };
    std::jthread other(produce);
    produce();
    other.join();
    expect_all_ended(workers, 4);
});

const scenario tasks_that_wait_for_each_other("tasks_that_wait_for_each_other", [] {
    const unsigned tasks = 2 + pick(2);
    auto settings = sized(pick(tasks + 1), tasks, spillway::synchronous(spillway::wait_for_room));
    if (maybe()) {
        settings.queue = spillway::unbounded();
        settings.growth = spillway::growth_order::threads_first;
    }
    latch all_started(tasks);
    pool workers(settings);
    const unsigned earlier = pick(3);
    for (unsigned i = 0; i < earlier; ++i)
        give(workers, [] {});
    maybe_let_workers_sleep();

    const std::jthread other([&] { give(workers, all_started.meeting()); });
    for (unsigned i = 1; i < tasks; ++i)
        give(workers, all_started.meeting());
    all_started.wait();
    expect(expect_all_ended(workers, earlier + tasks).peak_threads <= tasks, "too many threads");
});

// After a flood, the workers are in every state between busy and asleep.
const scenario blocked_worker_after_a_flood("blocked_worker_after_a_flood", [] {
    const unsigned threads = 2 + pick(2);
    latch all_started(threads);
    pool workers(sized(threads, threads, spillway::unbounded()));
    const unsigned flood = 4 + pick(8);
    for (unsigned i = 0; i < flood; ++i)
        asio::post(workers, [] {});
    for (unsigned i = 0; i < threads; ++i)
        asio::post(workers, all_started.meeting());
    all_started.wait();
    expect_all_ended(workers, flood + threads);
});

// One producer's copy of its task goes on until another's task has run.
const scenario task_against_slow_copy("task_against_slow_copy", [] {
    struct slow_to_copy
    {
        slow_to_copy(latch& began, latch& may_end, latch& done)
            : began(began), may_end(may_end), done(done)
        {
        }
        slow_to_copy(const slow_to_copy& other)
            : slow_to_copy(other.began, other.may_end, other.done)
        {
            began.count_down();
            may_end.wait();
        }
        slow_to_copy(slow_to_copy&&) noexcept = default;
        void operator()() const { done.count_down(); }

        latch &began, &may_end, &done;
    };
    latch began, may_end, done;
    const std::size_t threads = 1 + pick(2);
    pool workers(sized(threads, threads, spillway::unbounded()));
    const std::jthread slow([&] {
        const slow_to_copy task(began, may_end, done);
        expect(workers.try_post(task), "an unbounded pool refused");
    });
    began.wait();
    give(workers, may_end.counter());
    done.wait();
    expect_all_ended(workers, 2);
});

const scenario last_worker_retires("last_worker_retires", [] {
    auto settings = sized(pick(2), 1, spillway::bounded(2, spillway::reject));
    settings.core_threads_retire = true;
    settings.keep_alive = maybe() ? brief : 0ms;
    pool worker(settings);
    for (int round = 0; round < 3; ++round) {
        latch done;
        give(worker, done.counter());
        done.wait();
        if (maybe())
            pass_time(settings.keep_alive);
    }
    expect(expect_all_ended(worker, 3).peak_threads == 1, "too many threads");
});

const scenario workers_time_out_together("workers_time_out_together", [] {
    const std::size_t core = 1 + pick(2);
    auto settings = sized(core, 3, spillway::synchronous(spillway::wait_for_room));
    settings.core_threads_retire = false;
    settings.keep_alive = brief;
    latch all_started(3);
    latch both_started(2);
    pool workers(settings);
    for (int i = 0; i < 3; ++i)
        give(workers, all_started.meeting());
    all_started.wait();

    pass_time(brief);
    expect(workers.stats().threads >= core, "the pool fell below its core size");
    give(workers, both_started.meeting());
    give(workers, both_started.meeting());
    both_started.wait();

    const time_passes from_now_on;
    while (workers.stats().threads > core)
        std::this_thread::sleep_for(brief);
    expect(workers.stats().threads == core, "the pool fell below its core size");
});

const scenario resize_against_arrival("resize_against_arrival", [] {
    latch both_started(2);
    pool workers(sized(2, 2, spillway::unbounded()));
    give(workers, [] {});
    const std::jthread resizer([&] {
        workers.reconfigure({.core_threads = 1, .max_threads = 1});
        workers.reconfigure({.core_threads = 2, .max_threads = 2});
    });
    give(workers, both_started.meeting());
    give(workers, both_started.meeting());
    both_started.wait();
    expect(expect_all_ended(workers, 3).threads <= 2, "too many threads");
});

const scenario thread_fails_to_start("thread_fails_to_start", [] {
    auto settings = sized(1 + pick(2), 2, spillway::bounded(2, spillway::wait_for_room));
    settings.on_error = [](const std::exception_ptr&) {};
    std::atomic<int> failures = 1 + static_cast<int>(pick(2));
    settings.make_thread = [&](const auto& attributes, std::function<void()> body) {
        if (maybe() && failures.fetch_sub(1, std::memory_order_relaxed) > 0)
            throw std::runtime_error("no more threads");
        return boost::thread(attributes, std::move(body));
    };
    latch done(2);
    pool workers(settings);
    const time_passes for_the_next_try;
    std::jthread other([&] { give(workers, done.counter()); });
    give(workers, done.counter());
    other.join();
    if (maybe())
        workers.join();
    done.wait();
});

} // namespace
} // namespace races
