// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/label_table.hpp"

#include <cstring>

namespace spillway::detail {

/// Puts one thread's tasks and time down to labels. It reads the clock only when the label changes,
/// so a task's label is charged until the next task begins or the thread stops.
class label_meter
{
public:
    using clock = time_point (*)() noexcept;

    label_meter(label_table& labels, clock read) noexcept : labels_(labels), read_(read) {}

    /// Returns whether the place has changed.
    bool begin_task(const task_label& label) noexcept
    {
        if (label.name || is_named_ || std::memcmp(&label.where, &where_, sizeof where_) != 0) {
            change_task(label);
            return true;
        }
        ++uncounted_;
        return false;
    }

    bool has_task() const noexcept { return task_ != nullptr; }

    /// The innermost context now has this label. Its place counts only for a handler.
    void note_context(const task_label& label) noexcept
    {
        if (label.name || charged_ != task_ || (!task_ && label.where.line() != 0))
            change_context(label);
    }

    /// For the task that has begun last, unless it has completed.
    void count_ending(outcome way) noexcept
    {
        if (task_)
            task_->count_ending(way);
    }

    /// Another meter has charged this time.
    void leave_out(const label_meter& inner, duration span) noexcept
    {
        if (&inner.labels_ == &labels_)
            since_ += span;
    }

    /// Shows the tasks that have begun.
    void flush_count() noexcept;

    /// Shows those, and the time until `time`.
    void flush(time_point time) noexcept
    {
        if (charged_)
            charge(charged_, time);
    }

    /// Nothing is charged after the last flush.
    void stop() noexcept;

private:
    void change_task(const task_label& label) noexcept;
    void change_context(const task_label& label) noexcept;
    void charge(label_counters* next, time_point time) noexcept;

    label_table& labels_;
    const clock read_;
    label_counters* task_ = nullptr;
    label_counters* charged_ = nullptr;
    std::source_location where_;
    bool is_named_ = false;
    std::uint64_t uncounted_ = 0; // of `task_`
    time_point since_{};
};

} // namespace spillway::detail
