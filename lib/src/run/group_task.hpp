// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"

#include <spillway/context.hpp>
#include <spillway/detail/erased_task.hpp>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

namespace spillway::detail {

class group_state;

/// A task of a group. Its function follows it in memory.
struct alignas(task_alignment) group_task
{
    static constexpr std::size_t usual_room = 80;

    /// It destroys a function that has not run.
    struct deleter
    {
        void operator()(group_task* task) const noexcept
        {
            task->discard();
            task->~group_task();
            ::operator delete(task);
        }
    };

    static std::unique_ptr<group_task, deleter> with_room(std::size_t size)
    {
        void* const memory = ::operator new(sizeof(group_task) + std::max(size, usual_room));
        return std::unique_ptr<group_task, deleter>(
            ::new (memory) group_task{.has_usual_room = size <= usual_room});
    }

    void* storage() noexcept { return this + 1; }

    void discard() noexcept
    {
        if (const task_type* const built = std::exchange(type, nullptr))
            built->discard(storage(), {});
    }

    list_hook hook = {};
    group_state* group = nullptr;
    const task_type* type = nullptr; ///< Null while it has no function.
    context values = {};
    bool has_usual_room = true;
};

using group_task_ptr = std::unique_ptr<group_task, group_task::deleter>;
using group_task_list = intrusive_list<group_task, &group_task::hook>;

} // namespace spillway::detail
