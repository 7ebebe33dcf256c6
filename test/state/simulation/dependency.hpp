// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <limits>
#include <set>
#include <utility>

namespace simulation {

/// Times are in seconds.
inline constexpr double forever = std::numeric_limits<double>::infinity();

/// What limits the number of calls that a dependency serves well.
struct contention
{
    double connections = forever; ///< Further calls wait in order.
    double processors = forever;  ///< Further calls share them.
    double thrashing = 0;         ///< At twice `processors`, throughput is 1 / (1 + this).
    std::size_t parties = 1;      ///< Calls wait until there are so many, as at a barrier.

    double knee() const { return std::min(connections, processors); }
};

/// What the tasks call. All the calls that it serves make progress at one speed.
class dependency
{
public:
    struct call
    {
        std::size_t task;
        double work;
    };

    explicit dependency(const contention& limits) : limits_(limits) {}

    void set_speed(double speed) { speed_ = speed; }
    void advance(double span) { progress_ += span * rate(); }

    void enter(call arrival)
    {
        waiting_.push_back(arrival);
        if (waiting_.size() >= limits_.parties)
            serve_waiting();
    }

    double time_to_next_answer() const
    {
        if (served_.empty() || speed_ == 0)
            return forever;
        return std::max(served_.begin()->first - progress_, 0.0) / rate();
    }

    std::size_t take_answer()
    {
        const std::size_t task = served_.extract(served_.begin()).value().second;
        if (limits_.parties == 1)
            serve_waiting();
        return task;
    }

    void cancel(std::size_t task)
    {
        std::erase_if(waiting_, [task](const call& each) { return each.task == task; });
        std::erase_if(served_, [task](const auto& each) { return each.second == task; });
        serve_waiting();
    }

private:
    double rate() const
    {
        const double crowding =
            std::max(static_cast<double>(served_.size()) / limits_.processors, 1.0);
        return speed_ / crowding / (1 + limits_.thrashing * (crowding - 1));
    }

    void serve_waiting()
    {
        while (!waiting_.empty() && static_cast<double>(served_.size()) < limits_.connections) {
            served_.emplace(progress_ + waiting_.front().work, waiting_.front().task);
            waiting_.pop_front();
        }
    }

    contention limits_;
    double speed_ = 1;
    double progress_ = 0;
    std::set<std::pair<double, std::size_t>> served_; // by the progress at which each is done
    std::deque<call> waiting_;
};

} // namespace simulation
