// SPDX-License-Identifier: BSL-1.0

// What an operator does to a pool that is in use.

#include "parts.hpp"

#include <spillway/context_slot.hpp>

#include <atomic>
#include <string>

namespace races {
namespace {

const scenario pause_against_workers("pause_against_workers", [] {
    std::atomic<bool> is_paused = false;
    const std::size_t threads = 1 + pick(2);
    pool workers(sized(threads, threads, spillway::unbounded()));
    std::jthread other([&] { give(workers, [] {}); });
    maybe_let_workers_sleep();
    workers.pause();
    is_paused = true;
    auto held = workers.submit(maybe() ? spillway::priority::normal : spillway::priority::high,
                               [&] { expect(!is_paused, "a task started in a pause"); });
    maybe_let_workers_sleep();
    is_paused = false;
    workers.resume();
    held.get();
    other.join();
    expect_all_ended(workers, 2);
});

const scenario pause_against_close("pause_against_close", [] {
    pool worker(sized(1, 1, spillway::bounded(1, spillway::caller_runs)));
    std::jthread pauser([&] { worker.pause(); });
    std::jthread producer([&] { give(worker, [] {}); });
    worker.close();
    producer.join();
    pauser.join();
    expect_all_ended(worker, 1);
});

const scenario running_against_tasks("running_against_tasks", [] {
    const spillway::context_slot<std::string> request;
    pool worker(sized(1, 1, spillway::bounded(1, spillway::caller_runs)));
    std::jthread producer([&] {
        for (const char* const name : {"first", "second", "third"})
            request.with(name, [&] { worker.submit(spillway::label(name), [] {}); });
    });
    for (int look = 0; look < 2; ++look) {
        for (const spillway::running_task& task : worker.running()) {
            const std::string* const name = request.get(task.context);
            expect(!name || *name == task.label, "a task is shown with another's context");
        }
    }
    producer.join();
    expect_all_ended(worker, 3);
});

} // namespace
} // namespace races
