// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"
#include "base/task_display.hpp"

#include <spillway/detail/core_ptr.hpp>
#include <spillway/stats.hpp>

#include <array>

namespace spillway::detail {

/// The tasks of a pool that run outside its workers' loops, as on their callers.
class guest_book
{
    struct page;

public:
    /// While it lives, the calling thread is shown as running one.
    class guest
    {
    public:
        /// One that `is_on_caller` is timed.
        guest(core& host, bool is_on_caller) noexcept;
        guest(const guest&) = delete;
        guest& operator=(const guest&) = delete;
        ~guest();

        const task_display& display() const noexcept { return display_; }
        time_point since() const noexcept { return since_; }
        bool is_on_caller() const noexcept { return is_on_caller_; }

        list_hook hook;

    private:
        const label_meter::clock read_;
        const time_point since_ = read_();
        const bool is_on_caller_;
        task_display display_;
        task_display* const outer_;
        page& page_;
    };

    /// Calls `visit` with each guest, under a lock.
    template <class Visitor>
    void for_each(Visitor visit)
    {
        for (page& each : pages_) {
            const std::lock_guard lock(each.lock);
            for (const guest& present : each.guests)
                visit(present);
        }
    }

    histogram caller_run_time() noexcept;

private:
    // Callers have a page each, as far as they go.
    struct alignas(cache_line) page
    {
        spin_lock lock;
        intrusive_list<guest, &guest::hook> guests;
        histogram run_time;
    };

    std::array<page, 8> pages_;
};

} // namespace spillway::detail
