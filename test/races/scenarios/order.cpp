// SPDX-License-Identifier: BSL-1.0

// Priorities, keys and strands. The shared variables are plain, so a key that fails to keep two
// tasks apart is a data race.

#include "parts.hpp"

#include <spillway/strand.hpp>

#include <boost/asio/dispatch.hpp>

#include <string>

namespace races {
namespace {

using spillway::in_order, spillway::priority;

const scenario key_against_workers("key_against_workers", [] {
    std::string ran;
    pool workers(sized(1 + pick(2), 2, spillway::bounded(1 + pick(2), spillway::wait_for_room)));
    auto first = workers.submit({in_order(1), priority::low}, [&] { ran += '1'; });
    auto second = workers.submit(in_order(1), [&] { ran += '2'; });
    std::jthread other([&] { give(workers, [] {}); });
    auto third = workers.submit({in_order(1), priority::high}, [&] { ran += '3'; });
    const bool is_cancelled = maybe() && second.cancel();
    third.get();
    expect(ran == (is_cancelled ? "13" : "123"), "a key's order was broken");
    other.join();
    expect_all_ended(workers, 4);
});

const scenario key_against_deadline("key_against_deadline", [] {
    pool worker(sized(1, 1, spillway::unbounded()));
    if (maybe())
        worker.submit(in_order(1), [] {});
    submit_and_wait(worker, [] {}, {in_order(1), spillway::deadline(maybe() ? brief : 1us)});
    worker.submit(in_order(1), [] {}).get();
});

const scenario key_against_waiting_worker("key_against_waiting_worker", [] {
    std::string ran;
    const std::size_t threads = 1 + pick(2);
    const time_passes meanwhile;
    pool workers(sized(threads, threads, spillway::unbounded()));
    workers
        .submit([&] {
            workers.submit(in_order(1), [&] { ran += '1'; });
            workers.submit(in_order(1), [&] { ran += '2'; }).get();
        })
        .get();
    expect(ran == "12", "a wait got round the key");
});

const scenario key_passes_to_a_sleeper("key_passes_to_a_sleeper", [] {
    latch both(2), start;
    pool workers(sized(2, 2, spillway::unbounded()));
    workers.submit(in_order(1), start.waiter());
    workers.submit(in_order(1), both.meeting());
    workers.submit({in_order(2), priority::high}, both.meeting());
    maybe_let_workers_sleep();
    start.count_down();
    both.wait();
});

const scenario strand_against_dispatch("strand_against_dispatch", [] {
    int runs = 0;
    latch all(3);
    pool workers(sized(2, 2, spillway::bounded(1, spillway::caller_runs)));
    const auto count = [&] {
        ++runs;
        all.count_down();
    };
    {
        const spillway::strand serial(workers);
        workers.submit(spillway::wait_for_room, [serial, count] { asio::dispatch(serial, count); });
        asio::post(serial, count);
        asio::post(serial, count);
    }
    all.wait();
    expect(runs == 3, "two handlers of a strand overlapped");
});

const scenario inline_strand_against_post("inline_strand_against_post", [] {
    latch inside, posted, done;
    pool workers(sized(2, 2, spillway::unbounded()));
    const spillway::strand serial(workers);
    give(workers, [&] {
        asio::dispatch(serial, [&] {
            inside.count_down();
            posted.wait();
        });
        done.wait();
    });
    inside.wait();
    asio::post(serial, done.counter());
    maybe_let_workers_sleep();
    posted.count_down();
    done.wait();
    workers.join();
});

const scenario reserved_thread_against_bulk("reserved_thread_against_bulk", [] {
    latch checked;
    int in_bulk = 0;
    spillway::options settings = sized(1 + pick(2), 2, spillway::bounded(2, spillway::reject));
    settings.reserved_threads = 1;
    pool workers(settings);
    for (int i = 0; i < 2; ++i) {
        give(workers, [&] {
            ++in_bulk;
            checked.wait();
        });
    }
    maybe_let_workers_sleep();
    workers.submit(priority::high, checked.counter());
    workers.join();
    expect(in_bulk == 2, "bulk work was lost");
});

const scenario allowance_against_tenants("allowance_against_tenants", [] {
    latch gate;
    pool worker(
        sized(1, 1, spillway::bounded(2, maybe() ? spillway::reject : spillway::discard_oldest)));
    worker.submit(gate.waiter()); // a handler would stay queued after `cancel`
    const auto offer = [&](const char* name) {
        for (int i = 0; i < 2; ++i)
            static_cast<void>(worker.try_post(spillway::tenant(name), [] {}));
    };
    std::jthread other(offer, "a");
    offer("b");
    other.join();
    expect(worker.stats().queued <= 3, "the allowance was passed");
    gate.count_down();
    if (maybe())
        worker.cancel();
    worker.join();
    expect_all_ended(worker, 5);
});

} // namespace
} // namespace races
