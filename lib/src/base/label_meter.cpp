// SPDX-License-Identifier: BSL-1.0

#include "base/label_meter.hpp"

#include "base/thread_state.hpp"

#include <algorithm>
#include <utility>

namespace spillway::detail {

void label_meter::flush_count() noexcept
{
    if (const std::uint64_t tasks = std::exchange(uncounted_, 0); tasks > 0 && task_)
        task_->started.fetch_add(tasks, std::memory_order_relaxed);
}

void label_meter::stop() noexcept
{
    flush_count();
    task_ = charged_ = nullptr;
    where_ = {};
    is_named_ = false;
}

void label_meter::charge(label_counters* next, time_point time) noexcept
{
    flush_count();
    if (charged_ && time > since_)
        charged_->worker_time.fetch_add((time - since_).count(), std::memory_order_relaxed);
    since_ = std::max(since_, time);
    charged_ = next;
}

void label_meter::change_task(const task_label& label) noexcept
{
    label_counters* const next = labels_.find(label);
    where_ = label.where;
    is_named_ = label.name != nullptr;
    if (next == task_) {
        ++uncounted_;
        return;
    }
    charge(next, read_());
    task_ = next;
    uncounted_ = 1;
    flush_count();
}

void label_meter::change_context(const task_label& label) noexcept
{
    label_counters* const next = label.name || !task_ ? labels_.find(label) : task_;
    if (next != charged_)
        charge(next, read_());

    // A handler's label shows only now. A spawned coroutine has been counted, and its steps are
    // not.
    task_frame* const frame = this_thread.top;
    if (label.name && frame && std::exchange(frame->is_unlabelled_handler, false) &&
        label.where.line() == 0)
        next->started.fetch_add(1, std::memory_order_relaxed);
}

} // namespace spillway::detail
