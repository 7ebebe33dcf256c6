// SPDX-License-Identifier: BSL-1.0

// Races that the pool can lose, as docs/guarantees.md says. Asio counts its work outside its lock,
// and says that none is left only by stopping, which looks just like a user's `stop()`.

#include "parts.hpp"

#include <boost/asio/executor_work_guard.hpp>

namespace races {
namespace {

const scenario limit_arrival_at_last_io("limit_arrival_at_last_io", known_limit, [] {
    latch io_ends;
    pool worker(2, spillway::held);
    asio::post(static_cast<asio::io_context&>(worker), io_ends.counter());
    std::jthread producer([&] {
        io_ends.wait();
        static_cast<void>(worker.try_post([] {}));
    });
    worker.run();
    producer.join();
    expect(worker.cancel().empty(), "run left a task that was admitted");
});

const scenario limit_last_work_guard("limit_last_work_guard", known_limit, [] {
    pool worker(sized(0, 1, spillway::unbounded()));
    auto work = asio::make_work_guard(static_cast<asio::io_context&>(worker));
    pass_time(1ms);
    work.reset();
    expect(submit_and_wait(worker, [] {}), "the pool stopped by itself");
});

const scenario limit_stop_through_base("limit_stop_through_base", known_limit, [] {
    pool worker(sized(0, 1, spillway::unbounded()));
    pass_time(1ms);
    static_cast<asio::io_context&>(worker).stop();
    pass_time(brief);
    expect(worker.stopped(), "the stop was lost");
});

} // namespace
} // namespace races
