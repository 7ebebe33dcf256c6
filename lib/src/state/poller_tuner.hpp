// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace spillway::detail {

/// Whether a busy server is faster with fewer workers in the reactor. When threads outnumber the
/// processors that are free, they spend their time waking and displacing each other. So the
/// watchdog thins them out, for as long as the handlers come as fast as they did before. These are
/// pure decisions, and affect speed only.
class poller_tuner
{
public:
    struct reading
    {
        time_point time;
        std::uint64_t handlers = 0;    ///< That have ended in this pool.
        std::uint64_t preemptions = 0; ///< Of any thread of the process; 0 if not read.
        bool is_late = false;          ///< Whether the probe is.
    };

    /// How many workers stay when they are thinned.
    static constexpr std::size_t fewer_than(std::size_t workers, std::size_t processors) noexcept
    {
        return std::max<std::size_t>(std::min(workers, processors) / 2, 1);
    }

    bool is_thinned() const noexcept { return is_thinned_; }
    bool is_busy() const noexcept { return full_rate_ >= busy_rate; }

    /// Called every few milliseconds, and every millisecond while they are thinned.
    void review(const reading& now, std::size_t would_stay) noexcept
    {
        if (is_thinned_)
            review_thinned(now);
        else
            review_full(now, would_stay);
        last_ = now;
    }

private:
    using seconds = std::chrono::duration<double>;

    static constexpr double busy_rate = 10'000;
    static constexpr duration sample = std::chrono::milliseconds(4);
    static constexpr duration longest_stretch = std::chrono::milliseconds(500);
    static constexpr duration longest_pause = std::chrono::seconds(2);

    static double rate(const reading& from, const reading& to) noexcept
    {
        return static_cast<double>(to.handlers - from.handlers) /
               seconds(std::max(to.time - from.time, duration(1))).count();
    }

    void review_full(const reading& now, std::size_t would_stay) noexcept
    {
        if (now.time - began_.time < sample)
            return;
        full_rate_ = rate(began_, now);
        const bool is_crowded =
            began_.preemptions > 0 && now.preemptions > began_.preemptions + would_stay;
        is_thinned_ = is_busy() && is_crowded && !now.is_late && now.time >= next_trial_;
        began_ = sampled_ = now;
    }

    // The rate with every worker is known only for the load of that time.
    bool has_load_risen(const reading& now) noexcept
    {
        if (now.time - sampled_.time < sample)
            return false;
        const reading from = std::exchange(sampled_, now);
        return from.time != began_.time && rate(from, now) > 1.5 * rate(began_, from);
    }

    void review_thinned(const reading& now) noexcept
    {
        const duration stretch = now.time - began_.time;
        const bool is_slower = now.is_late || rate(began_, now) < 0.9 * full_rate_;
        const bool has_stalled = rate(last_, now) < 0.1 * full_rate_; // a handler may be blocking
        if (!has_stalled && !has_load_risen(now) && stretch < longest_stretch &&
            (!is_slower || stretch < sample))
            return;
        pause_ = is_slower ? std::min(2 * pause_ + sample, longest_pause) : duration();
        next_trial_ = now.time + pause_;
        is_thinned_ = false;
        began_ = now;
    }

    bool is_thinned_ = false;
    reading began_;
    reading sampled_;
    reading last_;
    double full_rate_ = 0;
    duration pause_{};
    time_point next_trial_{};
};

} // namespace spillway::detail
