// SPDX-License-Identifier: BSL-1.0

// The workers' threads: names, attributes, hooks, and failure to start.

#include "base/platform/system.hpp"
#include "support/child_process.hpp"
#include "support/scenarios.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <csignal>
#include <set>

BOOST_AUTO_TEST_SUITE(pool_threads)

using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

#ifdef SPILLWAY_USES_LINUX
std::set<std::string> thread_names(const std::string& pool_name, std::size_t threads)
{
    std::mutex mutex;
    std::set<std::string> names;
    const auto record = [&] {
        std::array<char, 16> name{};
        pthread_getname_np(pthread_self(), name.data(), name.size());
        const std::lock_guard lock(mutex);
        names.emplace(name.data());
    };
    pool({.name = pool_name,
          .core_threads = threads,
          .queue = unbounded(),
          .prestart = true,
          .on_thread_start = record})
        .join();
    return names;
}

BOOST_AUTO_TEST_CASE(threads_are_named_after_the_pool_and_the_number_survives)
{
    BOOST_TEST(thread_names("cpu", 2) == (std::set<std::string>{"cpu-1", "cpu-2"}));
    BOOST_TEST(thread_names("thirteen-long", 1).contains("thirteen-long-1"));
    const auto cut = thread_names("image-thumbnail-renderer", 10);
    const std::string digest = cut.begin()->substr(4, 4);
    BOOST_TEST(cut.contains("imag" + digest + "derer-9"));
    BOOST_TEST(cut.contains("imag" + digest + "erer-10"));
    const std::string accented = *thread_names("aééééééééé", 1).begin();
    BOOST_TEST((accented.starts_with("aé~") && accented.ends_with("~éé-1")), accented);
}

BOOST_AUTO_TEST_CASE(long_names_stay_apart_wherever_they_differ)
{
    std::set<std::string> names;
    for (const char* pool_name :
         {"payment-gateway-read", "payment-gateway-write", "payment-gateway-eu-workers",
          "payment-gateway-us-workers", "refunds-gateway-read"})
        BOOST_TEST(names.insert(*thread_names(pool_name, 1).begin()).second, pool_name);
}

BOOST_AUTO_TEST_CASE(threads_get_the_stack_size)
{
    constexpr std::size_t wanted = (std::size_t{24} << 20) + 1; // not a whole number of pages
    pool worker({.core_threads = 1, .queue = unbounded(), .stack_size = wanted});
    const auto stack_size = [] {
        pthread_attr_t attributes;
        std::size_t size = 0;
        pthread_getattr_np(pthread_self(), &attributes);
        pthread_attr_getstacksize(&attributes, &size);
        pthread_attr_destroy(&attributes);
        return size;
    };
    BOOST_TEST(worker.submit(stack_size).get() >= wanted);
}

int niceness()
{
    return getpriority(PRIO_PROCESS, 0);
}

BOOST_AUTO_TEST_CASE(threads_get_the_niceness_and_the_creator_keeps_its_own)
{
    const int before = niceness();
    pool background({.core_threads = 1, .queue = unbounded(), .niceness = 19});
    BOOST_TEST(background.submit(niceness).get() == 19);
    BOOST_TEST(pool(1).submit(niceness).get() == before);
    BOOST_TEST(niceness() == before);
}

bool blocks(int signal)
{
    sigset_t mask{};
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    return sigismember(&mask, signal) == 1;
}

BOOST_AUTO_TEST_CASE(a_signal_that_is_blocked_before_run_waits_for_sigwait)
{
    const std::string text = standard_error_of([] {
        pool io({.core_threads = 1, .max_threads = 2, .queue = bounded(8, reject)}, held);
        sigset_t wanted{};
        sigemptyset(&wanted);
        sigaddset(&wanted, SIGTERM);
        pthread_sigmask(SIG_BLOCK, &wanted, nullptr);

        // The second handler needs a worker that the watchdog starts.
        meeting both(2);
        for (int i = 0; i < 2; ++i) {
            boost::asio::post(static_cast<boost::asio::io_context&>(io), [&] {
                if (both.attend() && blocks(SIGTERM) && !blocks(SIGINT))
                    std::fputs("worker ", stderr);
                kill(getpid(), SIGTERM);
            });
        }
        io.run();
        int taken = 0;
        sigwait(&wanted, &taken);
        std::fputs(taken == SIGTERM ? "taken" : "another", stderr);
    });
    BOOST_TEST(text == "worker worker taken");
}
#endif

thread_local std::string story;

BOOST_AUTO_TEST_CASE(start_and_stop_hooks_run_on_the_worker_around_its_tasks)
{
    std::atomic<int> whole_stories = 0; // `join` may start a second thread, which gets no task
    pool worker({.core_threads = 0,
                 .keep_alive = 1ms,
                 .queue = unbounded(),
                 .on_thread_start = [] { story = "start"; },
                 .on_thread_stop = [&] { whole_stories += story == "start task" ? 1 : 0; }});
    worker.submit([] { story += " task"; });
    BOOST_REQUIRE(reaches(worker, &pool_stats::threads_retired, 1));
    worker.join();
    BOOST_TEST(whole_stories == 1);
}

BOOST_AUTO_TEST_CASE(workers_are_boost_threads)
{
    BOOST_TEST(pool(1).submit(boost::this_thread::interruption_enabled).get());
}

struct scarce_threads
{
    options with(queue_options queue)
    {
        return {.core_threads = 1,
                .max_threads = 2,
                .queue = std::move(queue),
                .make_thread = failing_when([this] { return exhausted.load(); }),
                .on_error = errors.handler()};
    }

    std::atomic<bool> exhausted = true;
    error_log errors;
};

BOOST_FIXTURE_TEST_CASE(tasks_wait_out_a_failure_to_start_which_is_reported_once, scarce_threads)
{
    pool workers(with(bounded(2, reject)));
    auto accepted = workers.submit(nothing);
    boost::asio::post(workers, nothing);
    BOOST_TEST(!workers.try_post(nothing));
    BOOST_REQUIRE(eventually([&] { return workers.stats().thread_start_failures >= 6; }));
    BOOST_TEST(workers.stats().threads_started == 0U);
    BOOST_TEST(errors.count() == 1U);
    BOOST_TEST(errors.count("no more threads") == 1U);

    exhausted = false; // and nothing more is submitted
    BOOST_TEST(ending_of(accepted) == "ok");
    workers.join();
    BOOST_TEST(workers.stats().completed == 2U);
    check_accounts(workers);
}

BOOST_FIXTURE_TEST_CASE(a_pool_that_cannot_grow_is_full_until_it_can, scarce_threads)
{
    pool workers(with(synchronous(reject)));
    const gate blocked;
    for (std::size_t threads = 1; threads <= 2; ++threads) {
        exhausted = true;
        BOOST_TEST(!workers.try_post(nothing));
        BOOST_TEST(errors.count("could not be started") == threads);
        exhausted = false;
        BOOST_TEST(workers.try_post(blocked.task()));
        BOOST_TEST(blocked.await(threads));
    }
}

BOOST_FIXTURE_TEST_CASE(a_pool_that_never_gets_a_thread_can_be_destroyed, scarce_threads)
{
    options settings = with(bounded(1, reject));
    settings.shutdown_grace = 2ms;
    auto stranded = pool(settings).submit(nothing);
    BOOST_TEST(ending_of(stranded) == "aborted");
}

BOOST_FIXTURE_TEST_CASE(a_factory_that_returns_no_thread_is_reported, scarce_threads)
{
    options settings = with(synchronous(reject));
    settings.make_thread = [](const auto&, const auto&) { return boost::thread(); };
    BOOST_TEST(!pool(settings).try_post(nothing));
    BOOST_TEST(errors.count("make_thread returned no thread") == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
