// SPDX-License-Identifier: BSL-1.0

// A task that races a shutdown is run, refused or handed back, and the shutdown ends.

#include "parts.hpp"

#include <boost/asio/executor_work_guard.hpp>

#include <optional>

namespace races {
namespace {

const scenario arrival_against_join("arrival_against_join", [] {
    int posted_runs = 0, submitted_runs = 0;
    bool was_posted = false;
    pool workers(sized(pick(3), 2, spillway::bounded(2, spillway::reject)));
    maybe_let_workers_sleep();
    std::jthread poster([&] { was_posted = workers.try_post([&] { ++posted_runs; }); });
    std::jthread submitter([&] {
        try {
            workers.submit([&] { ++submitted_runs; }).get();
        } catch (const spillway::refused& refusal) {
            expect(refusal.code() == spillway::errc::closed, "the wrong refusal");
        } catch (const boost::system::system_error&) {
            fail("join aborted a task that was admitted");
        }
    });
    if (maybe())
        workers.close();
    workers.join();
    const int runs_at_join = posted_runs + submitted_runs;
    poster.join();
    submitter.join();
    expect(posted_runs == was_posted, "join left a task that was admitted");
    expect(expect_all_ended(workers, 2).completed == std::uint64_t(runs_at_join),
           "a task ran after join");
});

const scenario post_after_stop("post_after_stop", [] {
    auto settings = sized(1, 2, spillway::bounded(4, spillway::reject));
    settings.on_error = [](const std::exception_ptr&) {}; // tasks are abandoned
    pool workers(settings);
    give(workers, [] {});
    workers.stop();
    asio::post(workers, [] { fail("a handler ran that was posted after stop"); });
    workers.join();
});

const scenario arrival_against_stop("arrival_against_stop", [] {
    int posted_runs = 0, submitted_runs = 0;
    bool was_posted = false;
    const std::size_t threads = 1 + pick(2);
    pool workers(sized(threads, threads, spillway::bounded(2, spillway::reject)));
    maybe_let_workers_sleep();
    std::jthread producer([&] {
        was_posted = workers.try_post([&] { ++posted_runs; });
        const bool ran = submit_and_wait(workers, [&] { ++submitted_runs; });
        expect(submitted_runs == ran, "the future is wrong about its task");
    });
    std::jthread other_stopper([&] {
        if (maybe())
            workers.stop();
    });
    const auto handed_back =
        maybe() ? workers.cancel() : workers.drain(maybe() ? 0ms : 1ms).not_run;
    workers.join();
    producer.join();
    other_stopper.join();
    expect(posted_runs + handed_back.size() == was_posted,
           "a task was neither run, refused nor handed back");
    expect_all_ended(workers, 2);
});

const scenario resize_against_shutdown("resize_against_shutdown", [] {
    pool workers(sized(2, 2, spillway::unbounded()));
    const auto resize = [&] {
        const std::size_t threads = 1 + pick(3);
        workers.reconfigure({.core_threads = threads, .max_threads = threads});
    };
    workers.submit(resize);
    std::jthread resizer(resize);
    if (maybe())
        workers.stop();
    workers.join();
    resizer.join();
    expect(expect_all_ended(workers, 1).threads == 0, "a thread outlived join");
});

const scenario post_against_restart("post_against_restart", [] {
    latch done(2);
    pool workers(sized(1, 1, spillway::unbounded()));
    asio::post(workers, done.counter());
    const std::jthread producer([&] { asio::post(workers, done.counter()); });
    if (maybe())
        workers.stop();
    else
        workers.join();
    workers.restart();
    done.wait();
    expect_all_ended(workers, 2);
});

const scenario restart_against_restart("restart_against_restart", [] {
    pool workers(sized(1, 1, spillway::unbounded()));
    workers.stop();
    const auto restart_and_use = [&] {
        workers.restart();
        expect(submit_and_wait(workers, [] {}), "a pool that was restarted refused a task");
    };
    const std::jthread other(restart_and_use);
    restart_and_use();
});

const scenario tracked_work_against_join("tracked_work_against_join", [] {
    int runs = 0;
    const std::size_t threads = 1 + pick(2);
    pool workers(sized(threads, threads, spillway::unbounded()));
    const std::jthread holder([&, work = asio::make_work_guard(workers)]() mutable {
        asio::post(workers, [&, more = asio::make_work_guard(workers)] {
            asio::post(workers, [&] { ++runs; });
        });
        work.reset();
    });
    workers.join();
    expect(runs == 1, "join did not wait for tracked work");
});

// As with Asio's pools, a task's effect may end the pool's life before its `post` has returned.
const scenario destruction_against_last_post("destruction_against_last_post", [] {
    latch done;
    const std::size_t threads = 1 + pick(2);
    auto workers = std::make_unique<pool>(sized(threads, threads, spillway::unbounded()));
    if (maybe())
        give(*workers, [] {});
    maybe_let_workers_sleep();
    const std::jthread producer([&, &target = *workers] { give(target, done.counter()); });
    done.wait();
    workers.reset();
});

} // namespace
} // namespace races
