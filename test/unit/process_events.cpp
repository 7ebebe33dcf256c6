// SPDX-License-Identifier: BSL-1.0

// What concerns the whole process: its limit on threads, `fork`, and the threads that it is left
// with.

#include "base/platform/system.hpp"
#include "support/child_process.hpp"
#include "support/scenarios.hpp"

#include <spillway/async.hpp>
#include <spillway/worker_local.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include <sys/resource.h>
#include <sys/wait.h>

#include <filesystem>
#include <future>
#include <list>

BOOST_AUTO_TEST_SUITE(process_events)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

void say(const std::string& text)
{
    std::fputs(text.c_str(), stderr);
}

BOOST_AUTO_TEST_CASE(retries_to_start_a_thread_back_off_however_many_tasks_come)
{
    for (const bool through_base : {false, true}) {
        std::atomic<long> attempts = 0;
        std::atomic<bool> is_exhausted = true;
        std::atomic<int> ran = 0;
        options settings = one_thread(unbounded());
        settings.make_thread = failing_when([&] { return ++attempts > 0 && is_exhausted; });
        const auto start = std::chrono::steady_clock::now();
        pool scarce(settings);
        int posted = 0;
        BOOST_REQUIRE(eventually([&] {
            ++posted;
            if (through_base)
                asio::post(static_cast<asio::io_context&>(scarce), [&] { ++ran; });
            else
                asio::post(scarce, [&] { ++ran; });
            return attempts >= 7;
        }));
        // The pauses before the seventh add up to that, and a slow machine only adds to them.
        BOOST_TEST((std::chrono::steady_clock::now() - start >= 50ms));
        is_exhausted = false;
        scarce.join();
        BOOST_TEST(ran == posted);
    }
}

#ifdef SPILLWAY_USES_LINUX
// The limit is on all the threads of a user, and does not bind root.
void limit_threads(rlim_t most)
{
    constexpr uid_t nobody = 65534;
    [[maybe_unused]] static const int fails_unless_root = setuid(nobody);
    rlimit limit{};
    getrlimit(RLIMIT_NPROC, &limit);
    limit.rlim_cur = std::min(most, limit.rlim_max);
    setrlimit(RLIMIT_NPROC, &limit);
}

// Whether it throws what `asio::thread_pool` does.
bool lacks_threads(const std::function<void()>& action)
try {
    action();
    return false;
} catch (const boost::system::system_error& error) {
    return error.code() == boost::system::errc::resource_unavailable_try_again;
}

BOOST_AUTO_TEST_CASE(a_drop_in_pool_throws_unless_it_gets_all_its_threads)
{
    const std::string text = standard_error_of([] {
        std::size_t threads = 0;
        rlim_t most = 0;
        do
            limit_threads(++most);
        while (lacks_threads([&] { threads = pool(4).stats().threads; }));
        say(most > 4 ? std::to_string(threads) : "no limit");
    });
    BOOST_TEST(text == "4");
}

BOOST_AUTO_TEST_CASE(run_throws_once_for_want_of_threads_and_may_be_called_again)
{
    const std::string text = standard_error_of([] {
        pool io(4, held);
        asio::post(io, [] { say("ran "); });
        limit_threads(1);
        say(lacks_threads([&] { io.run(); }) ? "threw " : "returned ");
        limit_threads(RLIM_INFINITY);
        say(lacks_threads([&] { io.run(); }) ? "threw" : "returned");
    });
    BOOST_TEST(text == "threw ran returned");
}

BOOST_AUTO_TEST_CASE(a_pool_with_options_waits_out_the_limit)
{
    const std::string text = standard_error_of([] {
        error_log errors;
        pool db({.core_threads = 1, .queue = unbounded(), .on_error = errors.handler()});
        limit_threads(1);
        auto result = db.submit([] { return "ran "; });
        eventually([&] { return db.stats().thread_start_failures >= 3; });
        limit_threads(RLIM_INFINITY);
        say(result.get() + std::to_string(errors.count("could not be started")));
    });
    BOOST_TEST(text == "ran 1");
}

std::ptrdiff_t threads_in_process()
{
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

BOOST_AUTO_TEST_CASE(drains_leave_no_thread_behind)
{
    for (const std::size_t threads : {1, 2}) {
        pool(1).join(); // a sanitizer starts its own thread with the first
        const std::ptrdiff_t before = threads_in_process();
        {
            pool drained(threads);
            for (int round = 0; round < 40; ++round) {
                std::promise<void> done;
                const auto handler = [&](const drain_report&) { done.set_value(); };
                if (round % 2 == 0)
                    drained.async_drain(patience, handler);
                else
                    drained.async_drain(patience, asio::bind_executor(drained, handler));
                done.get_future().get();
                drained.join();
                drained.restart();
            }
            drained.join();
            // Its timekeeper, and the one thread that pools share.
            BOOST_TEST(eventually([&] { return threads_in_process() <= before + 2; }));
        }
        BOOST_TEST(eventually([&] { return threads_in_process() <= before; }));
    }
}
#endif

BOOST_AUTO_TEST_CASE(a_drain_resumes_its_caller_on_a_real_worker_or_on_none)
{
    static thread_local bool has_started = false;
    pool drained(
        {.core_threads = 2, .queue = unbounded(), .on_thread_start = [] { has_started = true; }});
    const worker_local<int> value(drained);
    for (const bool is_on_pool : {true, false}) {
        std::promise<std::pair<bool, bool>> seen;
        const auto handler = [&](const drain_report&) {
            if (is_on_pool)
                ++*value;
            seen.set_value({has_started, drained.get_executor().running_in_this_thread()});
        };
        if (is_on_pool)
            drained.async_drain(patience, asio::bind_executor(drained, handler));
        else
            drained.async_drain(patience, handler);
        BOOST_TEST((seen.get_future().get() == std::pair(is_on_pool, is_on_pool)));
        drained.join();
        drained.restart();
    }
}

#if !defined(BOOST_USE_TSAN) && !defined(BOOST_USE_ASAN)
// The sanitizers do not support a child that starts threads, or exits, after its parent had some.

/// Runs `body` in a forked child, which then calls `exit`. Says how that ended, unless it was well.
void in_a_fork(const std::function<void()>& body)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(patience.count());
        body();
        std::exit(0); // NOLINT(concurrency-mt-unsafe): it is what is tested
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (status != 0)
        say("status " + std::to_string(status) + ' ');
}

// Uses a worker, the pool's timekeeper and the thread that pools share.
void use_a_new_pool()
{
    pool own(one_thread(unbounded()));
    asio::steady_timer timer(static_cast<asio::io_context&>(own), 5ms);
    timer.async_wait(asio::use_future).get();
    const gate held;
    asio::post(own, held.task());
    auto late = own.submit(expire_after(1ms), nothing);
    if (reaches(own, &pool_stats::expired, 1))
        say("works ");
}

BOOST_AUTO_TEST_CASE(a_held_pool_survives_daemonising)
{
    const std::string text = standard_error_of([] {
        for (const bool has_run : {false, true}) {
            std::optional<pool> io(std::in_place, 2, held);
            if (has_run) {
                asio::post(*io, nothing);
                io->run();
                io->restart();
            }
            std::optional<asio::steady_timer> timer(std::in_place, *io, 1ms);
            timer->async_wait([&](auto) { io->submit([] { say("ran "); }); });
            const auto run_and_destroy = [&] {
                {
                    const std::jthread second([&] { io->run(); });
                    io->run();
                }
                timer.reset();
                io.reset();
            };

            io->notify_fork(asio::io_context::fork_prepare);
            in_a_fork([&] {
                io->notify_fork(asio::io_context::fork_child);
                io->notify_fork(asio::io_context::fork_prepare);
                in_a_fork([&] {
                    io->notify_fork(asio::io_context::fork_child);
                    run_and_destroy();
                });
            });
            io->notify_fork(asio::io_context::fork_parent);
            run_and_destroy();
        }
    });
    BOOST_TEST(text == "ran ran ran ran ");
}

BOOST_AUTO_TEST_CASE(a_childs_own_pool_works_whatever_the_parent_has)
{
    const std::string text = standard_error_of([] {
        pool threadless(one_thread(unbounded())), idle(2), busy(one_thread(unbounded()));
        pool parked({.core_threads = 1, .max_threads = 100, .queue = synchronous(reject)});
        {
            const gate all_started;
            while (parked.try_post(all_started.task())) {
            }
        }
        parked.wait_idle();
        use_a_new_pool();
        const churn work(busy);
        for (int i = 0; i < 3; ++i)
            in_a_fork(use_a_new_pool);
        use_a_new_pool();
    });
    BOOST_TEST(text == "works works works works works ");
}

BOOST_AUTO_TEST_CASE(a_child_exits_whatever_its_static_pools_were_doing)
{
    const std::string text = standard_error_of([] {
        const gate held_up;
        static pool running(2), threadless(one_thread(unbounded())), waiting(2, held), joined(1);
        static pool stopping({.core_threads = 1,
                              .queue = unbounded(),
                              .prestart = true,
                              .on_thread_stop = held_up.task()});
        static const worker_local<int> value(running);
        asio::post(running, held_up.task());
        joined.join();
        stopping.stop();
        held_up.await(2);

        in_a_fork([] { say("exits "); });
        running.submit([] { in_a_fork([] { say("exits in a task "); }); }).get();
        say(running.submit([] { return "and the parent goes on"; }).get());
    });
    BOOST_TEST(text == "exits exits in a task and the parent goes on");
}

#ifdef SPILLWAY_USES_LINUX
BOOST_AUTO_TEST_CASE(a_child_that_can_start_no_thread_hears_so_from_run_and_exits)
{
    const std::string text = standard_error_of([] {
        static pool io(2, held);
        in_a_fork([] {
            limit_threads(1);
            say(lacks_threads([] { io.run(); }) ? "threw" : "returned");
        });
    });
    BOOST_TEST(text == "threw");
}
#endif
#endif

BOOST_AUTO_TEST_SUITE_END()
