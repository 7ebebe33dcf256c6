// SPDX-License-Identifier: BSL-1.0

// A long run with resizing, reaping and cancellation going on. SPILLWAY_SOAK sets its tasks.

#include "support/counted_heap.hpp"
#include "support/scenarios.hpp"

#include <filesystem>
#include <fstream>
#include <random>

BOOST_AUTO_TEST_SUITE(soak)

using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

constexpr std::size_t most_threads = 6;

// Each task has a random number, so one that is lost cannot be made up for by one that runs twice.
struct ledger
{
    alignas(128) std::atomic<std::uint64_t> ran = 0;
    std::atomic<std::uint64_t> promised = 0, offered = 0, refused = 0, cancelled = 0;
};

void produce(pool& workers, ledger& books, std::uint64_t tasks, std::uint64_t seed)
{
    std::mt19937_64 random(seed);
    std::uint64_t promised = 0;
    for (std::uint64_t i = 0; i < tasks; ++i) {
        const std::uint64_t number = random();
        const auto function = [&books, number] { books.ran += number; };
        if (number % 256 == 0) {
            if (workers.submit(function).cancel()) {
                ++books.cancelled;
                continue;
            }
        } else if (number % 256 < 8) {
            if (!workers.try_post(function)) {
                ++books.refused;
                continue;
            }
        } else {
            boost::asio::post(workers, function);
        }
        promised += number;
    }
    books.promised += promised;
    books.offered += tasks;
}

void keep_resizing(const std::stop_token& stop, pool& workers)
{
    for (std::mt19937 random(1); !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
        const std::size_t most = 1 + random() % most_threads;
        const policy& rule = random() % 2 ? caller_runs : wait_for_room;
        workers.reconfigure(
            {random() % (most + 1), most, random() % 3 * 250us,
             random() % 64 ? bounded(1 + random() % 4000, rule) : synchronous(rule)});
    }
}

/// But for the one that pools share, which starts when the first is idle.
std::size_t threads_of_process()
{
    std::size_t count = 0;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        std::ifstream(thread.path() / "comm") >> name;
        count += name == "spillway.watch" ? 0 : 1;
    }
    return count;
}

BOOST_AUTO_TEST_CASE(every_task_is_accounted_for_and_memory_and_threads_stay_flat)
{
    constexpr std::uint64_t rounds = 10;
    const std::uint64_t tasks = setting("SPILLWAY_SOAK", 200'000);
    ledger books;
    pool workers({.core_threads = 0,
                  .keep_alive = 0s,
                  .queue = bounded(1, caller_runs),
                  .core_threads_retire = true});
    const std::size_t threads_before = threads_of_process();
    const std::size_t bytes_before = heap::bytes_in_use();
    heap::take_peak();

    for (std::uint64_t round = 0; round < rounds; ++round) {
        {
            const std::jthread resizer(keep_resizing, std::ref(workers));
            const std::jthread second([&] { produce(workers, books, tasks / rounds / 2, round); });
            produce(workers, books, tasks / rounds / 2, rounds + round);
        }
        workers.wait_idle();
        BOOST_REQUIRE(eventually([&] { return threads_of_process() <= threads_before; }));

        const pool_stats s = workers.stats();
        const std::size_t peak = heap::take_peak() - bytes_before;
        BOOST_TEST_MESSAGE(s.submitted << " tasks, " << s.cancelled << " cancelled, " << s.rejected
                                       << " refused, " << s.threads_retired
                                       << " threads retired, heap " << peak / 1024 << " KiB");
        BOOST_TEST(books.ran == books.promised);
        BOOST_TEST(s.submitted == books.offered);
        BOOST_TEST(s.cancelled == books.cancelled);
        BOOST_TEST(s.rejected == books.refused);
        BOOST_TEST(s.completed == s.submitted - s.cancelled - s.rejected);
        BOOST_TEST(s.threads_retired == s.threads_started);
        BOOST_TEST(s.peak_threads <= most_threads);
        BOOST_TEST(peak < std::size_t{1} << 20);
    }
}

BOOST_AUTO_TEST_SUITE_END()
