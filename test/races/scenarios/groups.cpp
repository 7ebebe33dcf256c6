// SPDX-License-Identifier: BSL-1.0

// Task groups. Each is on a stack or the heap that goes as soon as its wait returns.

#include "parts.hpp"

#include <spillway/algorithm.hpp>
#include <spillway/task_group.hpp>
#include <spillway/with.hpp>

#include <array>
#include <memory>

namespace races {
namespace {

using spillway::task_group;

bool has_succeeded(task_group& group)
{
    try {
        group.wait();
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

int count_leaves(pool& workers, int depth)
{
    if (depth == 0)
        return 1;
    int left = 0;
    task_group group(workers);
    group.run([&] { left = count_leaves(workers, depth - 1); });
    const int right = count_leaves(workers, depth - 1);
    group.wait();
    return left + right;
}

const scenario forks_against_thief("forks_against_thief", [] {
    const time_passes meanwhile;
    const std::size_t threads = 1 + pick(2);
    pool workers(sized(threads, threads, spillway::bounded(1 + pick(6), spillway::reject)));
    expect(count_leaves(workers, 3) == 8, "a fork was lost");
});

const scenario forks_against_blocked_worker("forks_against_blocked_worker", [] {
    latch all(3);
    pool workers(sized(3, 3, spillway::unbounded()));
    task_group group(workers);
    group.run([&] {
        group.run(all.meeting());
        group.run(all.meeting());
        all.meeting()();
    });
    group.wait();
});

const scenario group_against_its_end("group_against_its_end", [] {
    const time_passes meanwhile;
    std::array<int, 2> runs{};
    pool workers(sized(2, 2, spillway::bounded(1 + pick(3), spillway::reject)));
    auto group = std::make_unique<task_group>(workers);
    const unsigned ending = pick(4);
    spillway::with(spillway::deadline(ending == 0 ? 1us : 1h), [&] {
        group->run([&](const std::stop_token&) {
            group->run([&] { ++runs[0]; });
            if (ending == 1)
                throw std::runtime_error("broken");
        });
        group->run([&] { ++runs[1]; });
    });
    if (ending == 2)
        group->cancel();
    else if (ending == 3)
        workers.cancel();
    const bool is_whole = has_succeeded(*group);
    group.reset();
    expect(runs[0] <= 1 && runs[1] <= 1 && (!is_whole || runs[0] + runs[1] == 2),
           "a task was lost, or ran twice");
});

const scenario listener_against_result("listener_against_result", [] {
    latch heard(2);
    pool worker(sized(1, 1, spillway::unbounded()));
    auto result = worker.submit([] { return 1; });
    result.async_wait([&](const std::exception_ptr&) { heard.count_down(); });
    result.async_get([&](const std::exception_ptr&, int value) {
        expect(value == 1, "the result is missing");
        heard.count_down();
    });
    heard.wait();
});

const scenario transform_against_workers("transform_against_workers", [] {
    int due = 0;
    pool workers(sized(2, 2, spillway::bounded(1 + pick(4), spillway::reject)));
    spillway::transform(
        workers, std::array{0, 1, 2, 3}, [](int n) { return n; },
        [&](int n) { expect(n == due++, "an item is out of order"); },
        spillway::window(1 + pick(3)));
    expect(due == 4, "an item was lost");
});

} // namespace
} // namespace races
