// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "support/endings.hpp"
#include "support/pools.hpp"

#include <spillway/future.hpp>

#include <boost/asio/post.hpp>
#include <boost/thread/thread_only.hpp>

#include <atomic>
#include <functional>
#include <string>
#include <vector>

namespace support {

inline void nothing() {}

/// One policy of each kind. The user's handler drops what it gets.
inline std::vector<spillway::policy> each_policy(spillway::pool& spill_target)
{
    return {spillway::caller_runs,
            spillway::wait_for_room,
            spillway::wait_for_room_up_to(std::chrono::milliseconds(1)),
            spillway::spill_to(spill_target.get_executor()),
            spillway::reject,
            spillway::discard,
            spillway::discard_oldest,
            spillway::hand_to([](spillway::task, spillway::pool&) {})};
}

inline bool mentions(const std::string& message, const std::string& text)
{
    return message.find(text) != std::string::npos;
}

/// Whether a field of the pool's statistics comes to have that value.
template <class Field>
bool reaches(const spillway::pool& target, Field spillway::pool_stats::* field, std::size_t value)
{
    return eventually([&] { return target.stats().*field == value; });
}

/// Calls `action` when the last copy is destroyed.
inline std::shared_ptr<void> on_destruction(std::function<void()> action)
{
    return {nullptr, [action = std::move(action)](void*) { action(); }};
}

/// A thread factory that fails whenever `fails` says so.
inline spillway::thread_factory failing_when(std::function<bool()> fails)
{
    return [fails = std::move(fails)](const boost::thread_attributes& attributes,
                                      const std::function<void()>& body) {
        if (fails())
            throw boost::thread_resource_error(EAGAIN, "no more threads");
        return boost::thread(attributes, body);
    };
}

/// Keeps a pool of one thread and capacity 1 full while its queue goes on moving, with handlers
/// that post themselves again. Declare it after the pool.
class churn
{
    struct loop
    {
        spillway::pool* target;
        std::shared_ptr<std::atomic<bool>> wanted;

        void operator()() const
        {
            if (*wanted)
                boost::asio::post(*target, *this);
        }
    };

public:
    explicit churn(spillway::pool& target)
    {
        const auto start = [first = loop{&target, wanted_}] {
            first();
            first();
        };
        target.submit(start).get();
    }
    churn(const churn&) = delete;
    churn& operator=(const churn&) = delete;
    ~churn() { *wanted_ = false; }

private:
    std::shared_ptr<std::atomic<bool>> wanted_ = std::make_shared<std::atomic<bool>>(true);
};

/// Tasks that end only when all of them have started, or when patience runs out.
class meeting
{
public:
    explicit meeting(std::size_t size) : size_(size) {}

    /// Returns whether everybody came.
    bool attend()
    {
        std::unique_lock lock(mutex_);
        ++present_;
        changed_.notify_all();
        return changed_.wait_for(lock, patience, [this] { return present_ >= size_; });
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t present_ = 0;
    std::size_t size_;
};

/// The number in an environment variable, for tests that have a long mode.
inline std::uint64_t setting(const char* variable, std::uint64_t otherwise)
{
    const char* const text = std::getenv(variable); // NOLINT(concurrency-mt-unsafe): none sets it
    return text ? std::stoull(text) : otherwise;
}

} // namespace support
