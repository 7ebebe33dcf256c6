// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/label_meter.hpp"
#include "base/platform/thread_activity.hpp"
#include "base/spin_lock.hpp"

#include <spillway/context.hpp>

#include <atomic>
#include <mutex>
#include <thread>

namespace spillway::detail {

/// Shows other threads what one thread is running for a pool. A context is shown where it lies, in
/// its scope, so only the end of a scope takes the lock.
class task_display
{
public:
    struct view
    {
        const context* values; ///< Null if it has none.
        std::source_location where;
        std::thread::id thread;
        int thread_number;
    };

    task_display(label_table& labels, label_meter::clock read) noexcept : meter_(labels, read) {}

    /// Calls `look` with a `view`, under the lock.
    template <class Look>
    void inspect(Look look) const
    {
        const std::lock_guard lock(lock_);
        look(view{values_.load(std::memory_order_acquire), where_.load(std::memory_order_relaxed),
                  thread_, thread_number_});
    }

    // The rest are for the thread itself.

    /// Before it can be inspected, or under `lock`.
    void name_thread() noexcept
    {
        thread_ = std::this_thread::get_id();
        thread_number_ = platform::id_of_this_thread();
    }

    spin_lock& lock() noexcept { return lock_; }

    label_meter& meter() noexcept { return meter_; }
    std::source_location where() const noexcept { return where_.load(std::memory_order_relaxed); }

    void begin_task(const task_label& label) noexcept
    {
        if (meter_.begin_task(label))
            where_.store(label.where, std::memory_order_relaxed);
    }

    void begin_handler() noexcept
    {
        if (meter_.has_task()) [[unlikely]]
            begin_task({});
    }

    void stop() noexcept
    {
        meter_.stop();
        where_.store({}, std::memory_order_relaxed);
    }

    void enter_scope(const context& values) noexcept
    {
        values_.store(&values, std::memory_order_release);
        meter_.note_context(label_of(values, {}).name);
    }

    void leave_scope(const context* outer) noexcept
    {
        meter_.note_context(outer ? label_of(*outer, {}).name : nullptr);
        const std::lock_guard lock(lock_);
        values_.store(outer, std::memory_order_relaxed);
    }

private:
    label_meter meter_;
    mutable spin_lock lock_;
    std::atomic<const context*> values_{nullptr};
    std::atomic<std::source_location> where_{};
    std::thread::id thread_;
    int thread_number_ = 0;
};

} // namespace spillway::detail
