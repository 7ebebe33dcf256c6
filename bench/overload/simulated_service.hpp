// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "request.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>

namespace overload {

// A service whose callers only sleep. A call's cost is the milliseconds that it takes alone.
//
// Up to `slots` calls run at once, and the rest wait in order. Past `knee` running calls, they
// share a throughput that falls to 1 / (1 + thrash * (calls / knee - 1)^2) of its peak. Calls end
// at exact model times, so the capacity does not depend on how promptly threads wake.
class simulated_service
{
public:
    struct shape
    {
        std::size_t slots;
        double knee;
        double thrash;
    };

    explicit simulated_service(shape limits) : limits_(limits) {}

    // Returns false if it was stopped, which frees the call's slot at once.
    bool serve(double cost, const std::stop_token& stop)
    {
        call mine{.cost = milliseconds(cost)};
        std::unique_lock lock(mutex_);
        advance_to_now();
        waiting_.push_back(&mine);
        fill_slots();
        wake_timekeeper_if_needed();
        if (mine.ended.wait(lock, stop, [&] { return mine.done; }))
            return true;

        advance_to_now();
        std::erase(waiting_, &mine);
        std::erase_if(running_, [&](const auto& entry) { return entry.second == &mine; });
        fill_slots();
        wake_timekeeper_if_needed();
        return mine.done;
    }

private:
    struct call
    {
        milliseconds cost;
        bool done = false;
        std::condition_variable_any ended{};
    };

    // How fast each running call progresses; 1 without contention.
    double speed() const
    {
        const double crowding = std::max(1.0, static_cast<double>(running_.size()) / limits_.knee);
        return 1 / (crowding * (1 + limits_.thrash * (crowding - 1) * (crowding - 1)));
    }

    clock::time_point next_end() const
    {
        if (running_.empty())
            return clock::time_point::max();
        const milliseconds left = (running_.begin()->first - progress_) / speed();
        return model_time_ + std::chrono::ceil<clock::duration>(left);
    }

    void progress_until(clock::time_point time)
    {
        progress_ += (time - model_time_) * speed();
        model_time_ = time;
    }

    void advance_to_now()
    {
        const auto now = clock::now();
        while (next_end() <= now) {
            progress_until(next_end());
            call& finished = *running_.extract(running_.begin()).mapped();
            finished.done = true;
            finished.ended.notify_one();
            fill_slots();
        }
        progress_until(now);
    }

    void fill_slots()
    {
        for (; !waiting_.empty() && running_.size() < limits_.slots; waiting_.pop_front())
            running_.emplace(progress_ + waiting_.front()->cost, waiting_.front());
    }

    bool timekeeper_would_be_late() const { return next_end() < timekeeper_wakes_at_; }

    void wake_timekeeper_if_needed()
    {
        if (timekeeper_would_be_late())
            schedule_changed_.notify_one();
    }

    void keep_time(const std::stop_token& stop)
    {
        std::unique_lock lock(mutex_);
        while (!stop.stop_requested()) {
            advance_to_now();
            timekeeper_wakes_at_ = next_end();
            schedule_changed_.wait_until(lock, stop, timekeeper_wakes_at_,
                                         [this] { return timekeeper_would_be_late(); });
        }
    }

    const shape limits_;
    std::mutex mutex_;
    std::deque<call*> waiting_;
    std::multimap<milliseconds, call*> running_; // By the progress at which each ends.
    milliseconds progress_{};                    // The integral of speed() up to model_time_.
    clock::time_point model_time_ = clock::now();
    clock::time_point timekeeper_wakes_at_ = clock::time_point::max();
    std::condition_variable_any schedule_changed_;
    std::jthread timekeeper_{[this](const std::stop_token& stop) { keep_time(stop); }};
};

} // namespace overload
