// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_reading.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>

namespace spillway::detail {

/// Lends threads while tasks are queued and none ends, as when they wait for each other. It lends
/// at a steady pace, since the cause may as well be a dependency that has stopped.
class stall_relief
{
public:
    /// Whether more threads are due.
    bool review(const load_reading& before, const load_reading& now, std::size_t limit) noexcept
    {
        if (now.ended > before.ended) {
            note_runs(static_cast<double>(now.ended - before.ended),
                      now.run_time.sum - before.run_time.sum);
            due_in_ = std::max(pace, runs_in_stall * run_time_);
        } else if (now.busy >= limit) {
            due_in_ -= now.time - before.time;
        }
        if (due_in_ > seconds::zero() ||
            (now.backlog == 0 && now.turned_away == before.turned_away))
            return false;
        due_in_ = pace;
        return true;
    }

    /// How many threads to add.
    std::size_t lend(std::size_t chosen) noexcept
    {
        former_ = former_.value_or(chosen);
        return std::max<std::size_t>(*former_ / 4, 2);
    }

    /// The limit to return to, once a stall is over. One that has got nothing done since the last
    /// stall would only stall again, so it waits for the pool to be idle.
    std::optional<std::size_t> take_back(const load_reading& before,
                                         const load_reading& now) noexcept
    {
        if (!former_ || now.ended == before.ended || (!has_worked_ && now.busy > 0))
            return std::nullopt;
        has_worked_ = false;
        return std::exchange(former_, std::nullopt);
    }

    /// The limit has been measured, so that trials can judge it. Returns whether it was a loan.
    bool note_working() noexcept
    {
        has_worked_ = true;
        return std::exchange(former_, std::nullopt).has_value();
    }

private:
    using seconds = std::chrono::duration<double>;

    static constexpr seconds pace{0.1};
    static constexpr double runs_in_stall = 3;
    static constexpr double runs_remembered = 8;

    void note_runs(double count, seconds sum) noexcept
    {
        const double weight = run_time_ > seconds::zero() ? runs_remembered : 0;
        run_time_ = (weight * run_time_ + sum) / (weight + count);
    }

    seconds run_time_{};
    seconds due_in_ = pace;
    std::optional<std::size_t> former_;
    bool has_worked_ = false;
};

} // namespace spillway::detail
