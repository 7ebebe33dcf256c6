// SPDX-License-Identifier: BSL-1.0

// Deadlines and overload control, against workers, cancellation and shutdown.

#include "parts.hpp"

#include <optional>
#include <string>

namespace races {
namespace {

void await_stop(const std::stop_token& stop)
{
    latch asked;
    const std::stop_callback on_stop(stop, asked.counter());
    asked.wait();
}

const scenario deadline_against_running_task("deadline_against_running_task", [] {
    const time_passes meanwhile;
    int runs = 0;
    pool worker(sized(1, 1, spillway::unbounded()));
    auto result =
        worker.submit({spillway::deadline(brief), spillway::expire_after(maybe() ? 1ms : 1h)},
                      [&](const std::stop_token& stop) {
                          ++runs;
                          await_stop(stop);
                      });
    if (maybe())
        result.cancel();
    const bool ran = has_run(result);
    expect(runs == ran, "a late task ran");
});

const scenario leaving_against_result("leaving_against_result", [] {
    pool worker(sized(1, 1, spillway::unbounded()));
    auto result = worker.submit({spillway::leave_running, spillway::deadline(maybe() ? 1h : brief)},
                                [] { return std::string(40, 'x'); });
    if (maybe())
        result.cancel();
    try {
        expect(result.get().size() == 40, "the result is torn");
    } catch (const boost::system::system_error&) { // NOLINT(bugprone-empty-catch)
    }
    expect_all_ended(worker, 1);
});

const scenario post_with_options_against_cancel("post_with_options_against_cancel", [] {
    int runs = 0;
    pool worker(sized(1, 1, spillway::unbounded()));
    std::vector<spillway::task> left;
    std::jthread stopper([&] { left = worker.cancel(); });
    const bool is_taken = worker.try_post(spillway::reject, [&] { ++runs; });
    stopper.join();
    worker.join();
    expect(runs + left.size() == is_taken, "a task was lost, or ran and was handed back");
    expect_all_ended(worker, 1);
});

const scenario shedding_against_worker("shedding_against_worker", [] {
    int runs = 0;
    latch gate;
    std::optional<pool> worker(std::in_place,
                               sized(1, 1, spillway::bounded(1ms, spillway::reject)));
    asio::post(*worker, gate.waiter());
    std::jthread opener([&] {
        if (maybe())
            pass_time(4 * brief);
        gate.count_down();
    });
    const bool ran = submit_and_wait(*worker, [&] { ++runs; });
    opener.join();
    worker.reset();
    expect(runs == ran, "a task that was shed ran");
});

const scenario adaptive_limit_against_blocked_tasks("adaptive_limit_against_blocked_tasks", [] {
    const time_passes meanwhile;
    latch all(2);
    spillway::options settings = sized(1, 3, spillway::unbounded());
    settings.growth = spillway::growth_order::adaptive;
    pool workers(settings);
    give(workers, all.meeting());
    give(workers, all.meeting());
    all.wait();
});

} // namespace
} // namespace races
