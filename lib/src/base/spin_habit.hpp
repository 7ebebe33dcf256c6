// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/sync.hpp>

#include <algorithm>
#include <chrono>

namespace spillway::detail {

/// Spins before a sleep for as long as that pays: not after a long wait, and ever more rarely while
/// it fails. So sparse work costs no spinning.
class spin_habit
{
public:
    /// Asked once before each sleep.
    bool wants_to_spin() noexcept
    {
        if (last_wait_was_long_)
            return false;
        if (skips_left_ == 0)
            return true;
        --skips_left_;
        return false;
    }

    /// After each sleep, with the time since there was last something to do.
    void waited(std::chrono::nanoseconds time) noexcept { last_wait_was_long_ = time > 8 * limit; }

    /// Looks at `ready` after `delay`, and for as long again. No habit is formed.
    template <class Predicate>
    static void spin_briefly(Predicate ready, std::chrono::nanoseconds delay) noexcept
    {
        spin_until(call<Predicate>, &ready, delay, 2 * delay);
    }

    template <class Predicate>
    bool spin(Predicate ready, std::chrono::nanoseconds delay = {}) noexcept
    {
        const bool paid = spin_until(call<Predicate>, &ready, delay, limit);
        skips_left_ = paid ? 0 : penalty_;
        penalty_ = paid ? penalty_ / 2 : std::min(2 * penalty_ + 1, longest_penalty);
        return paid;
    }

private:
    template <class Predicate>
    static bool call(void* erased)
    {
        return (*static_cast<Predicate*>(erased))();
    }

    static constexpr std::chrono::microseconds limit{40};
    static constexpr unsigned longest_penalty = 255;

    bool last_wait_was_long_ = false;
    unsigned skips_left_ = 0;
    unsigned penalty_ = 0;
};

} // namespace spillway::detail
