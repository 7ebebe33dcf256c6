// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace spillway::detail {

/// One worker's judgement of whether it is helping. With tiny tasks, one worker alone is faster
/// than several that fight over the queue, so the rest step aside and one of them watches in short
/// naps. These are pure decisions from the ticket at the queue's head, and affect speed only.
class pacing
{
public:
    void took_task() noexcept { ++taken_; }

    /// Whether others keep up with the queue, so that this worker had better not compete.
    bool is_overtaken() const noexcept { return overtaken_; }

    /// Whether it may also sleep without being the watcher, who would notice if that was wrong.
    bool is_surplus() const noexcept { return overtaken_ && pace_to_beat_ <= tiny_task; }

    /// How long to let a flood gather before looking at the queue again. A worker right behind the
    /// producer would make it fetch the same cache line for every task.
    duration patience() const noexcept { return patience_; }

    /// The worker has found the queue empty. Returns whether it has run a task since last time.
    bool ran_dry(std::uint64_t head, duration typical_task) noexcept
    {
        const std::uint64_t mine = taken_ - dry_.taken;
        const std::uint64_t all = head - dry_.head;
        dry_ = {head, taken_};
        stretch_began_ = {};
        step_aside(all >= mine + 2 && (mine == 0 || typical_task < tiny_task), tiny_task);
        if (mine > 0) {
            const bool is_flood = mine >= 2 && least_patience * mine >= patience_;
            patience_ =
                is_flood ? std::clamp(2 * patience_, least_patience, most_patience) : patience_ / 2;
        }
        return mine > 0;
    }

    /// What others took while it slept says nothing of the present.
    void resumed(std::uint64_t head) noexcept
    {
        dry_ = {head, taken_};
        stretch_began_ = {};
        overtaken_ = false;
    }

    /// Between tasks. Decides on a trial of whether the others are as fast without this worker.
    bool tries_stepping_aside(time_point time, std::uint64_t head) noexcept
    {
        const duration elapsed = time - stretch_began_;
        if (elapsed < shortest_nap)
            return false;
        const bool is_measured = std::exchange(stretch_began_, time) != time_point();
        const mark began = std::exchange(stretch_, {head, taken_});
        const std::uint64_t mine = taken_ - began.taken;
        const std::uint64_t all = head - began.head;
        if (!is_measured || all <= mine + mine / 8 || time < next_trial_)
            return false;
        const duration pace = elapsed / static_cast<duration::rep>(all);
        step_aside(pace < small_task, std::max(pace, tiny_task / 2));
        return overtaken_;
    }

    /// The longest that a task can wait for this worker while it watches.
    duration next_nap() noexcept { return nap_ = std::clamp(2 * nap_, shortest_nap, longest_nap); }

    /// After a nap, in which the others took `progress` tasks.
    void review(time_point time, duration slept, std::uint64_t progress, bool is_empty) noexcept
    {
        overtaken_ = progress >= 2 && (is_empty || slept <= pace_to_beat_ * progress);
        if (!overtaken_)
            next_trial_ = time + trial_interval;
    }

    void stop_watching() noexcept { overtaken_ = false; }

private:
    struct mark
    {
        std::uint64_t head = 0;
        std::uint64_t taken = 0;
    };

    static constexpr duration tiny_task = std::chrono::nanoseconds(200);
    static constexpr duration small_task = std::chrono::nanoseconds(600);
    static constexpr duration least_patience = std::chrono::nanoseconds(80);
    static constexpr duration most_patience = 32 * least_patience;
    static constexpr duration shortest_nap = std::chrono::microseconds(100);
    static constexpr duration longest_nap = 4 * shortest_nap;
    static constexpr duration trial_interval = std::chrono::milliseconds(4);

    void step_aside(bool overtaken, duration pace_to_beat) noexcept
    {
        overtaken_ = overtaken;
        pace_to_beat_ = pace_to_beat;
        nap_ = {};
    }

    std::uint64_t taken_ = 0;
    bool overtaken_ = false;
    mark dry_;
    mark stretch_;
    time_point stretch_began_{};
    time_point next_trial_{};
    duration pace_to_beat_{};
    duration patience_{};
    duration nap_{};
};

} // namespace spillway::detail
