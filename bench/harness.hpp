// SPDX-License-Identifier: BSL-1.0
//
// What every benchmark program shares. A program runs one case, given as
//     PEER WORKLOAD [SETTING=VALUE...]
// and prints one "METRIC VALUE" line a figure. For each metric, lower is better.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <iostream>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace bench {

using clock = std::chrono::steady_clock;
using nanoseconds = std::chrono::duration<double, std::nano>;
using namespace std::chrono_literals;

struct settings
{
    std::string peer;
    std::string workload;
    std::string policy = "unbounded"; // or caller_runs, wait_for_room or reject
    std::size_t capacity = 0;         // 0 with a policy is a synchronous queue
    std::size_t max_wait_ms = 0;      // the queue's bound in time
    std::size_t adapts_up_to = 0;     // the most threads under adaptive growth
    std::string within; // what each producer runs under: slot, priority, tenant or deadline
    std::string call;   // what each call brings: priority, priorities, tenant, deadline or key
    std::size_t distinct = 1; // how many strands, tenants, keys or deadlines there are
    std::size_t workers = 2;
    std::size_t producers = 1; // threads, chains, coroutines or connections
    std::size_t bytes = 8;     // the size of a handler
    std::size_t spin_ns = 0;   // how long a task computes
    std::size_t sleep_us = 0;  // how long a task blocks
    std::size_t busy = 0;      // threads beside the pool that only compute
    std::size_t gap_us = 0;    // how long a caller rests between calls
    std::size_t items = 0;     // the size of a case that is not timed by the clock
    std::size_t ms = 50;       // how long to measure

    nanoseconds time_box() const { return std::chrono::milliseconds(ms); }
};

inline void require(bool condition, std::string_view problem)
{
    if (!condition)
        throw std::runtime_error(std::string(problem));
}

inline settings parse(std::span<char*> words)
{
    require(words.size() >= 3, "usage: PROGRAM PEER WORKLOAD [SETTING=VALUE...]");
    settings s{.peer = words[1], .workload = words[2]};
    const std::map<std::string, std::size_t*> numbers{
        {"capacity", &s.capacity},
        {"workers", &s.workers},
        {"producers", &s.producers},
        {"bytes", &s.bytes},
        {"spin_ns", &s.spin_ns},
        {"sleep_us", &s.sleep_us},
        {"items", &s.items},
        {"ms", &s.ms},
        {"busy", &s.busy},
        {"gap_us", &s.gap_us},
        {"distinct", &s.distinct},
        {"max_wait_ms", &s.max_wait_ms},
        {"adapts_up_to", &s.adapts_up_to},
    };
    const std::map<std::string, std::string*> names{
        {"policy", &s.policy}, {"within", &s.within}, {"call", &s.call}};
    for (const std::string word : words.subspan(3)) {
        const std::string key = word.substr(0, word.find('='));
        const std::string value = word.substr(word.find('=') + 1);
        if (names.contains(key)) {
            *names.at(key) = value;
        } else {
            require(numbers.contains(key) && !value.empty() &&
                        value.find_first_not_of("0123456789") == std::string::npos,
                    "bad setting: " + word);
            *numbers.at(key) = std::stoul(value);
        }
    }
    require(s.workers > 0 && s.producers > 0 && s.distinct > 0 && s.ms > 0,
            "workers, producers, distinct and ms must not be 0");
    return s;
}

// Counts the tasks that ran. Each thread writes to a cache line of its own, with a plain store, so
// that the count costs an empty task about a cycle.
class tally
{
public:
    static void add(std::size_t tasks = 1)
    {
        if (own_ == nullptr) [[unlikely]]
            own_ = &counters_.at(claimed_++).value;
        own_->store(own_->load(std::memory_order_relaxed) + tasks, std::memory_order_release);
    }

    static std::size_t on_this_thread() { return own_ != nullptr ? own_->load() : 0; }

    static std::size_t total()
    {
        std::size_t sum = 0;
        for (const counter& c : std::span(counters_).first(claimed_))
            sum += c.value.load(std::memory_order_acquire);
        return sum;
    }

    // Returns once `tasks` more have run. It sleeps, to leave every core to the pool.
    static void wait_for(std::size_t tasks)
    {
        expected_ += tasks;
        const auto deadline = clock::now() + 10s;
        while (total() < expected_ && clock::now() < deadline)
            std::this_thread::sleep_for(200us);
        verify();
    }

    static void verify()
    {
        if (total() != expected_)
            throw std::runtime_error(std::to_string(total()) + " tasks ran of " +
                                     std::to_string(expected_));
    }

private:
    struct alignas(128) counter
    {
        std::atomic<std::size_t> value;
    };

    static inline std::array<counter, 4096> counters_;
    static inline std::atomic<std::size_t> claimed_;
    static inline std::size_t expected_ = 0;
    static inline thread_local std::atomic<std::size_t>* own_ = nullptr;
};

inline void report(std::string_view metric, double value)
{
    std::cout << metric << ' ' << value << '\n';
}

inline void report_per(std::size_t count, std::string_view metric, nanoseconds total)
{
    report(metric, total.count() / static_cast<double>(count));
}

inline void report_percentiles(std::vector<nanoseconds> samples, const std::string& prefix = "")
{
    std::ranges::sort(samples);
    report(prefix + "p50", samples.at(samples.size() / 2).count());
    report(prefix + "p99", samples.at(samples.size() * 99 / 100).count());
}

inline nanoseconds cpu_time(clockid_t which = CLOCK_PROCESS_CPUTIME_ID)
{
    timespec time{};
    clock_gettime(which, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

inline nanoseconds cpu_time_of_other_threads()
{
    const nanoseconds own = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    return cpu_time() - own;
}

template <class Function>
nanoseconds timed(Function function)
{
    const auto start = clock::now();
    function();
    return clock::now() - start;
}

// Returns the time a task of `start(n)`, which must set off n tasks for each producer. Growing
// trials warm the pool up and find the n that fills the time box; they are not counted.
template <class Start>
nanoseconds time_each(const settings& s, Start start)
{
    std::size_t n = 4;
    const auto trial = [&] {
        return timed([&] {
            start(n);
            tally::wait_for(n * s.producers);
        });
    };
    const auto scale = [&](double factor) {
        n = 1 + static_cast<std::size_t>(static_cast<double>(n) * std::min(factor, 8.0));
    };

    trial(); // Some pools start their threads here.
    nanoseconds last = trial();
    for (; last < s.time_box() / 6; last = trial())
        scale(s.time_box() / 4 / last);

    nanoseconds elapsed{};
    std::size_t tasks = 0;
    while (elapsed < s.time_box() * 0.7) {
        scale((s.time_box() - elapsed) / last);
        last = trial();
        elapsed += last;
        tasks += n * s.producers;
    }
    return elapsed / static_cast<double>(tasks);
}

template <class Start>
void time_tasks(const settings& s, Start start)
{
    report("time", time_each(s, start).count());
}

inline std::vector<std::jthread> start_busy_threads(std::size_t count)
{
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads)
        thread = std::jthread([](const std::stop_token& token) {
            while (!token.stop_requested()) {
            }
        });
    return threads;
}

// The body of main(). `run` takes the settings, and returns false if it has no such case.
template <class Run>
int run_case(int argc, char** argv, Run run)
{
    try {
        const settings s = parse({argv, static_cast<std::size_t>(argc)});
        const std::vector<std::jthread> rivals = start_busy_threads(s.busy);
        require(run(s), "no such case: " + s.peer + " " + s.workload);
        tally::verify(); // The pool is gone, so a task that ran twice has shown by now.
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}

} // namespace bench
