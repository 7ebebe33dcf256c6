// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "spin_lock.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

namespace spillway::detail {

/// Counts the tasks that callers of a full pool run themselves, so that a flood of them need not
/// pass the door. Threads use different lanes, to share no cache line.
///
/// The lanes are open only while nobody waits for those tasks. Shutting them hands their counts to
/// the door, and a task that is still running then ends there. Tasks in one lane are not told
/// apart: one may end in the lane in place of another, which then ends at the door.
class caller_lanes
{
public:
    struct counts
    {
        std::uint64_t running = 0;
        std::uint64_t completed = 0;

        std::uint64_t started() const noexcept { return running + completed; }
    };

    /// These two return false if the door must be used. After `leave`, the pool may be destroyed.
    bool enter(std::size_t thread) noexcept { return add(thread, open_bit, one_running); }
    bool leave(std::size_t thread) noexcept
    {
        return add(thread, running_bits, one_completed - one_running);
    }

    /// Door.
    void open() noexcept
    {
        if (std::exchange(is_open_, true))
            return;
        for (lane& each : lanes_)
            each.word.store(open_bit, std::memory_order_relaxed);
    }

    /// Door.
    counts shut() noexcept
    {
        const counts total =
            sum(*this, [](auto& word) { return word.exchange(0, std::memory_order_acquire); });
        is_open_ = false;
        return total;
    }

    /// Door.
    counts read() const noexcept
    {
        return sum(*this, [](const auto& word) { return word.load(std::memory_order_relaxed); });
    }

private:
    // The watchdog shuts the lanes long before the count of completed tasks could wrap.
    static constexpr std::uint64_t open_bit = 1;
    static constexpr std::uint64_t one_running = 2;
    static constexpr std::uint64_t one_completed = std::uint64_t{1} << 28;
    static constexpr std::uint64_t running_bits = one_completed - one_running;

    struct alignas(cache_line) lane
    {
        std::atomic<std::uint64_t> word{0};
    };

    bool add(std::size_t thread, std::uint64_t needed_bits, std::uint64_t change) noexcept
    {
        std::atomic<std::uint64_t>& word = lanes_[thread % lanes_.size()].word;
        for (std::uint64_t seen = word.load(std::memory_order_relaxed); seen & needed_bits;) {
            if (word.compare_exchange_weak(seen, seen + change, std::memory_order_release,
                                           std::memory_order_relaxed))
                return true;
        }
        return false;
    }

    template <class Self, class Take>
    static counts sum(Self& self, Take take) noexcept
    {
        counts total;
        if (!self.is_open_)
            return total;
        for (auto& each : self.lanes_) {
            const std::uint64_t word = take(each.word);
            total.running += (word & running_bits) / one_running;
            total.completed += word / one_completed;
        }
        return total;
    }

    std::array<lane, 8> lanes_;
    bool is_open_ = false;
};

} // namespace spillway::detail
