// SPDX-License-Identifier: BSL-1.0

// A task that is taken out of the queue does not also run, and whoever waits for it hears once.

#include "parts.hpp"

#include <array>
#include <vector>

namespace races {
namespace {

const scenario cancel_against_worker("cancel_against_worker", [] {
    int runs = 0;
    pool worker(sized(1, 1, spillway::unbounded()));
    auto result = worker.submit([&] { ++runs; });
    std::jthread stopper([&] {
        if (maybe())
            worker.stop();
    });
    const bool was_cancelled = result.cancel();
    const bool ran = has_run(result);
    expect(runs == ran && !(ran && was_cancelled), "a cancelled task ran");
    stopper.join();
    expect(expect_all_ended(worker, 1).cancelled == !ran, "the cancellation is miscounted");
});

const scenario cancel_against_running_task("cancel_against_running_task", [] {
    pool worker(sized(1, 1, spillway::unbounded()));
    auto result = worker.submit([](const std::stop_token& stop) {
        latch asked;
        const std::stop_callback on_stop(stop, asked.counter());
        asked.wait();
    });
    if (maybe())
        result.cancel();
    else
        worker.cancel();
    result.wait();
    expect_all_ended(worker, 1);
});

const scenario expiry_against_worker("expiry_against_worker", [] {
    int runs = 0;
    latch gate;
    pool worker(sized(1, 1, spillway::unbounded()));
    give(worker, gate.waiter());
    auto result = worker.submit(spillway::expire_after(maybe() ? brief : 1ns), [&] { ++runs; });
    if (maybe())
        pass_time(brief);
    gate.count_down();
    if (maybe())
        result.cancel();
    const bool ran = has_run(result);
    expect(runs == ran, "an expired task ran");
    expect(expect_all_ended(worker, 2).completed == 1U + ran, "the expiry is miscounted");
});

const scenario fork_and_join("fork_and_join", [] {
    const std::size_t threads = 1 + pick(2);
    pool workers(sized(threads, threads, spillway::bounded(1, spillway::wait_for_room)));
    auto sum = workers.submit([&] {
        auto left = workers.submit([] { return 1; });
        auto right = workers.submit([] { return 2; });
        return right.get() + left.get();
    });
    expect(sum.get() == 3, "the wrong sum");
    expect_all_ended(workers, 3);
});

// Tasks of almost 4 KB fill a segment of the queue in eight, and those that are evicted
// leave whole segments to be unlinked and reused while the workers read their neighbours.
const scenario segment_roll_over("segment_roll_over", [] {
    constexpr unsigned tasks = 26;
    std::array<int, tasks> runs{};
    latch gate;
    const unsigned opens_at = pick(tasks);
    const std::size_t threads = 1 + pick(2);
    pool workers(sized(threads, threads, spillway::bounded(1 + pick(9), spillway::discard_oldest)));
    for (unsigned i = 0; i < tasks; ++i) {
        if (i == opens_at)
            gate.count_down();
        struct large
        {
            large(unsigned id, int& runs, latch& gate) : id(id), runs(runs), gate(gate) {}
            large(large&& other) noexcept : large(other.id, other.runs, other.gate) {}

            void operator()() const
            {
                const unsigned before = id;
                gate.wait();
                expect(id == before, "a running task was overwritten");
                ++runs;
            }

            unsigned id;
            int& runs;
            latch& gate;
            char padding[3900]; // never copied, which would be slow here
        };
        static_cast<void>(workers.try_post(large(i, runs[i], gate)));
    }
    workers.join();
    std::uint64_t total = 0;
    for (const int count : runs) {
        expect(count <= 1, "a task ran twice");
        total += count;
    }
    expect(expect_all_ended(workers, tasks).completed == total, "a task was lost");
});

} // namespace
} // namespace races
