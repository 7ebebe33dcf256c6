// SPDX-License-Identifier: BSL-1.0

// Races that nobody thought of: any options, and any calls from three threads.

#include "parts.hpp"

#include <boost/thread/thread_only.hpp>

#include <atomic>

namespace races {
namespace {

spillway::queue_options any_queue()
{
    const spillway::policy rules[] = {
        spillway::caller_runs, spillway::wait_for_room,  spillway::wait_for_room_up_to(100us),
        spillway::reject,      spillway::discard_oldest, spillway::discard};
    const spillway::policy& rule = rules[pick(std::size(rules))];
    return maybe() ? spillway::synchronous(rule) : spillway::bounded(1 + pick(2), rule);
}

/// Counts the tasks that are offered and those that run, without ordering any two threads.
class mixed_calls
{
public:
    explicit mixed_calls(pool& target) : target_(&target) {}

    void make_one()
    {
        try {
            if (pick(3) > 0)
                offer();
            else
                disturb();
        } catch (const spillway::refused&) { // the pool counts it
        }
    }

    std::uint64_t offered() const { return offered_; }
    std::uint64_t ran() const { return ran_; }

private:
    void offer()
    {
        const auto task = [this] { ran_.fetch_add(1, std::memory_order_relaxed); };
        offered_.fetch_add(1, std::memory_order_relaxed);
        switch (pick(6)) {
        case 0: asio::post(*target_, task); break;
        case 1: static_cast<void>(target_->try_post(task)); break;
        case 2: target_->submit(task).wait(); break;
        case 3: target_->submit(task).cancel(); break;
        case 4: target_->submit(spillway::expire_after(50us), task).wait(); break;
        default:
            asio::post(*target_, [this, task] {
                task();
                try {
                    offer();
                } catch (const spillway::refused&) { // as above
                }
            });
        }
    }

    void disturb()
    {
        const std::size_t max = 1 + pick(3);
        switch (pick(8)) {
        case 0: target_->close(); break;
        case 1: target_->cancel(); break;
        case 2: target_->join_for(100us); break;
        case 3: target_->restart(); break;
        case 4: target_->wait_idle(); break;
        case 5: target_->reconfigure({.queue = any_queue()}); break;
        default: target_->reconfigure({.core_threads = pick(max + 1), .max_threads = max});
        }
    }

    pool* target_;
    std::atomic<std::uint64_t> offered_{0}, ran_{0};
};

const scenario any_calls("any_calls", [] {
    const std::size_t max = 1 + pick(2);
    auto settings = sized(pick(max + 1), max, any_queue());
    settings.on_error = [](const std::exception_ptr&) {};
    if (maybe())
        settings.keep_alive = maybe() ? 0us : 200us;
    if (maybe())
        settings.growth = spillway::growth_order::threads_first;
    pool workers(settings);
    mixed_calls calls(workers);
    {
        const auto make_calls = [&] {
            calls.make_one();
            calls.make_one();
        };
        const std::jthread second(make_calls), third(make_calls);
        make_calls();
    }
    workers.restart(); // for the handlers that a stop has left
    await_standstill();
    expect(expect_all_ended(workers, calls.offered()).completed == calls.ran(),
           "the tasks that ran are miscounted");
    const time_passes meanwhile; // a stop may have left a probe, and no thread to take it
    workers.join();
});

const scenario attached_thread_against_join("attached_thread_against_join", [] {
    int runs = 0;
    pool workers(pick(2));
    const std::jthread lent([&] { workers.attach(); });
    asio::post(workers, [&] { asio::post(workers, [&] { ++runs; }); });
    workers.join();
    expect(runs == 1, "join left a task");
});

const scenario spill_against_cancel("spill_against_cancel", [] {
    int runs = 0;
    latch gate;
    pool spare(sized(1, 1, spillway::unbounded()));
    pool first(sized(1, 1, spillway::synchronous(spillway::spill_to(spare.get_executor()))));
    give(first, gate.waiter());
    auto result = first.submit([&] { ++runs; });
    std::jthread stopper([&] {
        if (maybe())
            spare.stop();
    });
    result.cancel();
    const bool ran = has_run(result);
    expect(runs == ran, "a cancelled task ran");
    gate.count_down();
    stopper.join();
    expect_all_ended(first, 2);
    expect_all_ended(spare, 1);
});

const scenario interruption_against_next_task("interruption_against_next_task", [] {
    auto settings = sized(1, 1, spillway::unbounded());
    settings.interrupt_on_cancel = true;
    pool worker(settings);
    auto first = worker.submit([] {});
    auto next = worker.submit([] { return boost::this_thread::interruption_requested(); });
    first.cancel();
    expect(!next.get(), "an interruption reached the next task");
});

} // namespace
} // namespace races
