// SPDX-License-Identifier: BSL-1.0

#include "base/label_table.hpp"

#include "base/platform/thread_activity.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <string_view>
#include <tuple>

namespace spillway::detail {

namespace {

std::string_view file_of(const std::source_location& where) noexcept
{
    const std::string_view path = where.file_name();
    return path.substr(path.rfind('/') + 1);
}

void add_counters(const label_counters& part, label_stats& whole) noexcept
{
    constexpr auto relaxed = std::memory_order_relaxed;
    whole.started += part.started.load(relaxed);
    whole.failed += part.failed.load(relaxed);
    whole.interrupted += part.interrupted.load(relaxed);
    whole.refused += part.refused.load(relaxed);
    whole.worker_time += duration(part.worker_time.load(relaxed));
}

} // namespace

std::string label_text(const task_label& label)
{
    if (label.name)
        return label.name->text;
    if (label.where.line() == 0)
        return {};
    return std::string(file_of(label.where)) + ':' + std::to_string(label.where.line());
}

label_table::~label_table()
{
    for (const std::atomic<entry*>& slot : slots_)
        delete slot.load(std::memory_order_relaxed);
}

// The hash of a place is its line. Each unit that includes a header may have its own copy of the
// header's name.
bool label_table::entry::is_for(const task_label& label, std::size_t wanted_hash) const noexcept
{
    if (hash != wanted_hash || (file == nullptr) != (label.name != nullptr))
        return false;
    if (label.name)
        return text == label.name->text;
    return file == label.where.file_name() ||
           std::string_view(text).substr(0, text.rfind(':')) == file_of(label.where);
}

// Returns what is in the slot afterwards, which may be another thread's; null if there is no room.
label_table::entry* label_table::add(const task_label& label, std::size_t hash,
                                     std::atomic<entry*>& slot) noexcept
try {
    std::atomic<std::size_t>& used = label.name ? names_ : places_;
    std::size_t seen = used.load(std::memory_order_acquire);
    if (seen == pool_stats::most_labels)
        return slot.load(std::memory_order_acquire);

    auto made = std::make_unique<entry>();
    made->text = label_text(label);
    made->hash = hash;
    made->file = label.name ? nullptr : label.where.file_name();

    const std::lock_guard lock(adding_);
    seen = used.load(std::memory_order_relaxed);
    if (seen < pool_stats::most_labels && !slot.load(std::memory_order_relaxed)) {
        slot.store(made.release(), std::memory_order_release);
        used.store(seen + 1, std::memory_order_release);
    }
    return slot.load(std::memory_order_relaxed);
} catch (const std::bad_alloc&) {
    return nullptr;
}

label_table::entry& label_table::entry_for(const task_label& label) noexcept
{
    const std::size_t hash = label.name ? label.name->hash : label.where.line();
    for (std::size_t next = hash;; ++next) {
        std::atomic<entry*>& slot = slots_[next % slots_.size()];
        entry* found = slot.load(std::memory_order_acquire);
        if (!found)
            found = add(label, hash, slot);
        if (!found)
            return others_;
        if (found->is_for(label, hash))
            return *found;
    }
}

label_counters* label_table::find(const task_label& label) noexcept
{
    if (!label.name && label.where.line() == 0)
        return nullptr;
    auto& shards = entry_for(label).shards;
    return &shards[static_cast<std::size_t>(platform::id_of_this_thread()) % shards.size()];
}

void label_table::count_refusal(const task_label& label) noexcept
{
    if (label_counters* const counters = find(label))
        counters->refused.fetch_add(1, std::memory_order_relaxed);
}

void label_table::count_ending(const task_label& label, outcome way) noexcept
{
    if (label_counters* const counters = find(label))
        counters->count_ending(way);
}

duration label_table::longest_run(const task_label& label) noexcept
{
    return entry_for(label).longest_run.load(std::memory_order_relaxed);
}

// It fades with each run that is shorter. Of two that end together, one may be lost.
void label_table::note_run(const task_label& label, duration took, bool was_cut_short) noexcept
{
    std::atomic<duration>& longest = entry_for(label).longest_run;
    const duration before = longest.load(std::memory_order_relaxed);
    longest.store(std::max(took, was_cut_short ? before : before - before / 16),
                  std::memory_order_relaxed);
}

// A label may read like a place, or like the others.
std::vector<label_stats> label_table::read() const
{
    std::vector<label_stats> all;
    const auto add_entry = [&](const entry& part, std::string_view name) {
        auto whole = std::ranges::find(all, name, &label_stats::name);
        if (whole == all.end())
            whole = all.insert(whole, {.name = std::string(name)});
        for (const label_counters& shard : part.shards)
            add_counters(shard, *whole);
    };

    if (std::ranges::any_of(others_.shards, [](const label_counters& shard) {
            return shard.started.load(std::memory_order_relaxed) +
                       shard.refused.load(std::memory_order_relaxed) >
                   0;
        }))
        add_entry(others_, label_stats::others);
    for (const std::atomic<entry*>& slot : slots_) {
        if (const entry* const found = slot.load(std::memory_order_acquire))
            add_entry(*found, found->text);
    }
    std::ranges::sort(all, [](const label_stats& a, const label_stats& b) {
        return std::tie(b.worker_time, a.name) < std::tie(a.worker_time, b.name);
    });
    return all;
}

} // namespace spillway::detail
