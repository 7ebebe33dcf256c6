// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/erased_task.hpp>
#include <spillway/task.hpp>

#include <utility>

namespace spillway::detail {

/// Moves tasks into and out of `task` objects.
struct task_access
{
    /// An empty task with memory for one of up to `size` bytes.
    static task with_room(std::size_t size)
    {
        task made;
        made.storage_.reset(new task::cell[(size + task_alignment - 1) / task_alignment]);
        return made;
    }

    static void* storage(task& holder) noexcept { return holder.storage_.get(); }
    static const task_type*& type(task& holder) noexcept { return holder.type_; }

    static task build(const task_source& source)
    {
        task made = with_room(source.type->size);
        source.build(storage(made));
        made.type_ = source.type;
        return made;
    }
};

} // namespace spillway::detail
