// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_lock.hpp"

#include <spillway/detail/task_label.hpp>
#include <spillway/outcome.hpp>
#include <spillway/stats.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

namespace spillway::detail {

/// The label, or `file:line`, or nothing.
std::string label_text(const task_label& label);

/// One label's counters, or the part of them that one thread shares with few others.
struct alignas(cache_line) label_counters
{
    /// For a task that has run.
    void count_ending(outcome way) noexcept
    {
        if (way != outcome::completed)
            (way == outcome::failed ? failed : interrupted).fetch_add(1, std::memory_order_relaxed);
    }

    std::atomic<std::uint64_t> started{0};
    std::atomic<std::uint64_t> failed{0};
    std::atomic<std::uint64_t> interrupted{0};
    std::atomic<std::uint64_t> refused{0};
    std::atomic<duration::rep> worker_time{0};
};

/// A pool's counters by label. Labels and places each get so many entries, first come first
/// served, and keep them. A search takes no lock.
class label_table
{
public:
    label_table() = default;
    label_table(const label_table&) = delete;
    label_table& operator=(const label_table&) = delete;
    ~label_table();

    /// The calling thread's part; null if `label` is empty.
    label_counters* find(const task_label& label) noexcept;

    void count_refusal(const task_label& label) noexcept;

    void count_ending(const task_label& label, outcome way) noexcept;

    /// About the longest that its tasks with deadlines have lately run; zero until one has.
    duration longest_run(const task_label& label) noexcept;
    void note_run(const task_label& label, duration took, bool was_cut_short) noexcept;

    std::vector<label_stats> read() const;

private:
    struct entry
    {
        bool is_for(const task_label& label, std::size_t wanted_hash) const noexcept;

        std::string text;
        std::size_t hash = 0;
        const char* file = nullptr; // only to be compared; null for a `label`
        std::array<label_counters, 8> shards = {};
        std::atomic<duration> longest_run{duration::zero()};
    };

    entry& entry_for(const task_label& label) noexcept;
    entry* add(const task_label& label, std::size_t hash, std::atomic<entry*>& slot) noexcept;

    // Half stay empty, so that every search ends soon.
    std::array<std::atomic<entry*>, 4 * pool_stats::most_labels> slots_{};
    spin_lock adding_;
    std::atomic<std::size_t> names_{0};
    std::atomic<std::size_t> places_{0};
    entry others_;
};

} // namespace spillway::detail
