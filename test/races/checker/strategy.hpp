// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "scheduler.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>

namespace races {

/// One bit for each thread.
using thread_set = unsigned;

/// Makes every choice of one run, from its seed.
///
/// Threads have random priorities, the highest runs, and now and then it drops to the bottom, as in
/// probabilistic concurrency testing (PCT). That holds a thread in a window of one instruction
/// while the others go a long way. Where the drops are frequent, it is a random walk.
class strategy
{
public:
    explicit strategy(std::uint64_t seed = 0) noexcept : state_(seed)
    {
        steps_per_drop_ = one_of({3, 10, 30, 30, 100, 100, 300});
        yields_per_drop_ = one_of({1, 3, 10});
        steps_per_time_out_ = one_of({0, 0, 40, 200});
        loads_per_stale_ = one_of({0, 2, 8});
        longest_tick_ = one_of({40, 4'000, 4'000, 30'000, 30'000, 30'000});
        shuffle();
    }

    unsigned below(unsigned count) noexcept
    {
        std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15; // SplitMix64
        mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
        return static_cast<unsigned>((mixed >> 32) * count >> 32);
    }

    int any_of(thread_set threads) noexcept
    {
        for (unsigned skipped = below(std::popcount(threads)); skipped > 0; --skipped)
            threads &= threads - 1;
        return std::countr_zero(threads);
    }

    int highest_of(thread_set threads) const noexcept
    {
        int best = std::countr_zero(threads);
        for (; threads != 0; threads &= threads - 1) {
            if (const int other = std::countr_zero(threads); priority_[other] > priority_[best])
                best = other;
        }
        return best;
    }

    void drop(int thread) noexcept { priority_[thread] = --lowest_; }

    void maybe_drop(int thread) noexcept
    {
        burst_left_ -= burst_left_ > 0 ? 1 : 0;
        if (!one_in(burst_left_ > 0 ? steps_per_drop_in_burst : steps_per_drop_))
            return;
        if (one_in(3))
            shuffle();
        drop(thread);
    }

    /// A thread that yields may get the processor straight back.
    void yield(int thread) noexcept
    {
        if (one_in(yields_per_drop_))
            drop(thread);
    }

    /// What a thread does after its time-out is short, and so is its race with the others.
    void note_time_out() noexcept
    {
        if (one_in(2))
            burst_left_ = below(longest_burst);
    }

    bool fires_time_out() noexcept
    {
        if (time_outs_left_ == 0 || !one_in(steps_per_time_out_))
            return false;
        --time_outs_left_;
        return true;
    }

    bool reads_stale() noexcept { return one_in(loads_per_stale_); }

    scheduler::instant tick() noexcept { return scheduler::instant(1 + below(longest_tick_)); }

private:
    static constexpr unsigned longest_burst = 100;
    static constexpr unsigned steps_per_drop_in_burst = 4;

    bool one_in(unsigned count) noexcept { return count != 0 && below(count) == 0; }

    unsigned one_of(std::initializer_list<unsigned> values) noexcept
    {
        return values.begin()[below(values.size())];
    }

    void shuffle() noexcept
    {
        for (int& priority : priority_)
            priority = static_cast<int>(below(1U << 30));
    }

    std::uint64_t state_;
    unsigned steps_per_drop_, yields_per_drop_, steps_per_time_out_, loads_per_stale_; // 0 is never
    unsigned longest_tick_;
    unsigned time_outs_left_ = 8;
    unsigned burst_left_ = 0;
    std::array<int, scheduler::most_threads> priority_;
    int lowest_ = 0;
};

inline strategy choices;

} // namespace races
