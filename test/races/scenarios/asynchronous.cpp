// SPDX-License-Identifier: BSL-1.0

// An asynchronous call completes once, whatever ends it.

#include "parts.hpp"

#include <spillway/async.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/strand.hpp>

namespace races {
namespace {

/// A completion handler that tells whether the task ran.
struct completion
{
    void operator()(const std::exception_ptr&, boost::system::result<void> result) const
    {
        *has_run = result.has_value();
        heard->count_down();
    }

    bool* has_run;
    latch* heard;
};

const scenario suspended_call_against_change("suspended_call_against_change", [] {
    int runs = 0;
    bool ran = false;
    latch gate, heard;
    asio::cancellation_signal signal;
    pool worker(sized(1, 1, spillway::synchronous(spillway::wait_for_room_up_to(brief))));
    asio::post(worker, gate.waiter());
    worker.async_offer([&] { ++runs; },
                       asio::bind_cancellation_slot(signal.slot(), completion{&ran, &heard}));
    const unsigned change = pick(4);
    if (change == 0) // the signal may not race the completion, which needs the worker
        signal.emit(asio::cancellation_type::terminal);
    const std::jthread opener([&] {
        if (maybe())
            pass_time(brief);
        gate.count_down();
    });
    if (change == 1)
        worker.close();
    if (change == 2)
        worker.reconfigure({.max_threads = 2});
    heard.wait();
    expect(runs == ran, "the handler is wrong about its task");
    worker.join();
});

const scenario permit_against_close("permit_against_close", [] {
    auto settings = sized(1, 1, spillway::unbounded());
    settings.permits = 1;
    latch heard(2);
    pool worker(settings);
    std::jthread holder([held = worker.try_acquire_permit()]() mutable { held.release(); });
    for (int i = 0; i < 2; ++i)
        worker.async_acquire_permit([&](auto, spillway::permit) { heard.count_down(); });
    if (maybe())
        worker.close();
    heard.wait();
    holder.join();
    worker.join();
    expect(worker.stats().permits_held == 0, "a permit was lost");
});

struct refusal_count : asio::execution_context::service
{
    using key_type = refusal_count;
    explicit refusal_count(asio::execution_context& owner) : service(owner) {}
    void shutdown() override {}

    std::atomic<int> value = 0;
};

// The timekeeper ends a task, and its hook uses one of the pool's services.
const scenario time_limit_against_destruction("time_limit_against_destruction", [] {
    refusal_count* refusals = nullptr;
    auto settings = sized(1, 1, spillway::bounded(1, spillway::wait_for_room_up_to(brief)));
    settings.shutdown_grace = 0ms;
    settings.on_error = [](const std::exception_ptr&) {};
    settings.on_refusal = [&](boost::system::error_code) { ++refusals->value; };
    auto worker = std::make_unique<pool>(settings, spillway::held);
    refusals = &asio::make_service<refusal_count>(*worker);
    const auto ignore = [](const std::exception_ptr&, boost::system::result<void>) {};
    worker->async_offer(spillway::expire_after(brief), [] {}, ignore);
    if (maybe())
        worker->async_offer([] {}, ignore);
    pass_time(brief);
    worker.reset();
});

const scenario drain_from_a_task("drain_from_a_task", [] {
    int runs = 0;
    std::size_t handed_back = 0;
    latch drained;
    pool workers(sized(1, 1, spillway::unbounded()));
    asio::post(workers, [&] {
        const auto on_drained = [&](const spillway::drain_report& report) {
            handed_back = report.not_run.size();
            drained.count_down();
        };
        workers.async_drain(1h, asio::bind_executor(workers, on_drained));
    });
    const bool was_posted = workers.try_post([&] { ++runs; });
    drained.wait();
    workers.join();
    expect(runs + handed_back == was_posted, "a task was neither run, refused nor handed back");
});

const scenario drain_from_a_strand("drain_from_a_strand", [] {
    int runs = 0;
    std::size_t handed_back = 0;
    latch drained;
    pool workers(sized(2, 2, spillway::unbounded()));
    const auto strand = asio::make_strand(workers);
    const bool was_posted = workers.try_post([&] { ++runs; });
    asio::post(strand, [&] {
        const auto on_drained = [&](const spillway::drain_report& report) {
            handed_back = report.not_run.size();
            drained.count_down();
        };
        workers.async_drain(0h, asio::bind_executor(strand, on_drained));
    });
    drained.wait();
    workers.join();
    expect(runs + handed_back == was_posted, "a task was neither run nor handed back");
});

} // namespace
} // namespace races
