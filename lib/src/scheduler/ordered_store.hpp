// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "scheduler/ordered_task.hpp"

namespace spillway::detail {

/// Owns the ordered tasks that have not started, by age, and some memory for new ones.
class ordered_store
{
public:
    ordered_store() = default;
    ordered_store(const ordered_store&) = delete;
    ordered_store& operator=(const ordered_store&) = delete;
    ~ordered_store();

    bool has_spare_for(const task_type& type) const noexcept
    {
        return spare_count_ > 0 && ordered_task::fits_usual_size(type);
    }

    /// Uses up `offered`, or if that is null a spare. The caller builds the task.
    ordered_task& add(ordered_task_ptr offered, const task_type& type, wait_sample sample) noexcept;

    /// Returns whether it takes the memory of a task that has left.
    bool keep_as_spare(ordered_task& done) noexcept;

    /// These are null if there is none. The first is of the pool's own calls.
    ordered_task* oldest_own() noexcept;
    ordered_task* oldest_handler() noexcept
    {
        return handlers_.empty() ? nullptr : &handlers_.front();
    }

    /// The next of the pool's own calls that has no sample from `time` or later. It gives each
    /// once.
    ordered_task* next_stale(time_point time) noexcept;

    /// `visit` may take its task out.
    template <class Visitor>
    void for_each_own(Visitor visit)
    {
        for (ordered_task_list* const list : {&stale_, &fresh_}) {
            for (auto next = list->begin(); next != list->end();)
                visit(*next++);
        }
    }

private:
    ordered_task_list stale_;
    ordered_task_list fresh_;
    ordered_task_list handlers_;
    ordered_task_list spare_;
    std::size_t spare_count_ = 0;
};

} // namespace spillway::detail
