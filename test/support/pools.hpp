// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/pool.hpp>

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace support {

/// How long a test waits for something that must happen, before it fails rather than hangs.
inline constexpr std::chrono::seconds patience(20);

/// Waits for a state that nothing announces, such as a thread's retirement.
template <class Predicate>
bool eventually(Predicate holds)
{
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline)
            return false;
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return true;
}

/// Holds tasks until it is opened or destroyed. Declare it after the pool.
class gate
{
    struct state
    {
        std::mutex mutex;
        std::condition_variable changed;
        std::size_t arrived = 0;
        bool is_open = false;
    };

public:
    gate() = default;
    gate(const gate&) = delete;
    gate& operator=(const gate&) = delete;
    ~gate() { open(); }

    /// A task that waits at the gate.
    auto task() const
    {
        return [shared = state_] {
            std::unique_lock lock(shared->mutex);
            ++shared->arrived;
            shared->changed.notify_all();
            shared->changed.wait(lock, [&] { return shared->is_open; });
        };
    }

    /// Returns whether that many tasks have reached the gate.
    bool await(std::size_t tasks) const
    {
        std::unique_lock lock(state_->mutex);
        return state_->changed.wait_for(lock, patience, [&] { return state_->arrived >= tasks; });
    }

    void open() const
    {
        const std::lock_guard lock(state_->mutex);
        state_->is_open = true;
        state_->changed.notify_all();
    }

private:
    std::shared_ptr<state> state_ = std::make_shared<state>();
};

/// Until the program ends. ThreadSanitizer cannot see
/// libstdc++'s reference count, so it would take the last release, by another thread, for a race
/// with the catcher's reading.
inline void keep(std::exception_ptr error)
{
    static std::mutex mutex;
    static std::vector<std::exception_ptr> kept;
    const std::lock_guard lock(mutex);
    kept.push_back(std::move(error));
}

/// Collects what a pool's error handler gets.
class error_log
{
public:
    auto handler()
    {
        return [this](const std::exception_ptr& error) {
            keep(error);
            std::string message = "unknown";
            try {
                std::rethrow_exception(error);
            } catch (const std::exception& known) {
                message = known.what();
            } catch (...) { // NOLINT(bugprone-empty-catch)
            }
            const std::lock_guard lock(mutex_);
            messages_.push_back(std::move(message));
        };
    }

    std::vector<std::string> messages() const
    {
        const std::lock_guard lock(mutex_);
        return messages_;
    }

    /// How many messages contain `text`.
    std::size_t count(const std::string& text = "") const
    {
        std::size_t found = 0;
        for (const std::string& message : messages())
            found += message.find(text) != std::string::npos ? 1 : 0;
        return found;
    }

private:
    mutable std::mutex mutex_;
    std::vector<std::string> messages_;
};

/// One thread, and errors ignored.
inline spillway::options one_thread(spillway::queue_options queue)
{
    return {.core_threads = 1, .queue = std::move(queue), .on_error = [](const auto&) {}};
}

/// Blocks every worker at `held`, and fills the queue with tasks that wait there too.
inline void fill(spillway::pool& target, const gate& held)
{
    const spillway::pool_stats limits = target.stats();
    for (std::size_t i = 0; i < limits.max_threads + limits.capacity.value_or(0); ++i)
        BOOST_REQUIRE(target.try_post(held.task()));
    BOOST_REQUIRE(held.await(limits.max_threads));
}

/// Checks that every task that was offered is accounted for.
inline void check_accounts(const spillway::pool& target)
{
    const spillway::pool_stats s = target.stats();
    BOOST_TEST(s.submitted == s.active - s.active_in_io + s.running_on_callers + s.queued +
                                  s.waiting + s.completed + s.failed + s.rejected + s.dropped +
                                  s.expired + s.cancelled + s.spilled + s.abandoned);
}

} // namespace support
