// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "../races.hpp"

#include <spillway/future.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/post.hpp>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

// What the scenarios are made of. Their variables are plain ones, so that the checker also sees
// whether the pool orders the accesses to them.

namespace races {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using spillway::pool;

/// Longer than a nap, and shorter than many rounds of the watchdog.
inline constexpr auto brief = 3ms;

inline bool maybe()
{
    return pick(2) == 0;
}

inline void pass_time(spillway::duration span)
{
    const time_passes meanwhile;
    std::this_thread::sleep_for(span);
}

/// Unlike `std::latch`, it does not spin first, and whoever has waited may destroy it.
class latch
{
public:
    explicit latch(unsigned count = 1) noexcept : count_(count) {}

    void count_down()
    {
        const std::lock_guard lock(mutex_);
        expect(count_ > 0, "a task ran twice");
        if (--count_ == 0)
            opened_.notify_all();
    }

    void wait()
    {
        std::unique_lock lock(mutex_);
        opened_.wait(lock, [this] { return count_ == 0; });
    }

    auto counter()
    {
        return [this] { count_down(); };
    }

    auto waiter()
    {
        return [this] { wait(); };
    }

    /// A task that needs all the others to start.
    auto meeting()
    {
        return [this] {
            count_down();
            wait();
        };
    }

private:
    std::mutex mutex_;
    std::condition_variable opened_;
    unsigned count_;
};

/// Idle core threads poll, but most of those that may retire park, so both are tried.
inline spillway::options sized(std::size_t core, std::size_t max, spillway::queue_options queue)
{
    return {.core_threads = core,
            .max_threads = max,
            .keep_alive = 1h,
            .queue = std::move(queue),
            .core_threads_retire = maybe(),
            .prestart = maybe(),
            .shutdown_grace = spillway::duration::max(),
            .on_error = [](const std::exception_ptr&) { fail("an error was reported"); }};
}

inline void maybe_let_workers_sleep()
{
    if (maybe())
        await_standstill();
}

/// Gives the pool a task in one of the ways that it must accept.
template <class Function>
void give(pool& target, Function task)
{
    if (maybe())
        asio::post(target, std::move(task));
    else
        target.submit(std::move(task));
}

/// Waits for the future, and returns whether its task ran.
inline bool has_run(spillway::future<void>& result)
{
    try {
        result.get();
        return true;
    } catch (const boost::system::system_error&) {
        return false;
    }
}

/// Returns whether the task was accepted and ran.
template <class Function>
bool submit_and_wait(pool& target, Function task, const spillway::call_options& call = {})
{
    try {
        auto result = target.submit(call, std::move(task));
        return has_run(result);
    } catch (const spillway::refused&) {
        return false;
    }
}

/// Checks that each of so many tasks has been counted as ended, once.
inline spillway::pool_stats expect_all_ended(const pool& target, std::uint64_t tasks)
{
    await_standstill();
    const spillway::pool_stats s = target.stats();
    expect(s.submitted == tasks, "the tasks offered are miscounted");
    // Not `active`, which also counts a worker that is held up while a probe waits for it.
    expect(s.queued + s.waiting == 0, "a task is left behind");
    expect(s.submitted == s.completed + s.failed + s.rejected + s.dropped + s.expired +
                              s.cancelled + s.spilled + s.abandoned,
           "a task has not ended, or the counters do not add up");
    return s;
}

} // namespace races
