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

    static context context_of(task& holder) noexcept
    {
        return holder.type_->context_of(storage(holder));
    }

    static task build(const task_source& source)
    {
        task made = with_room(source.type->size);
        source.build(storage(made));
        made.type_ = source.type;
        return made;
    }
};

template <std::size_t Size, class Function>
BOOST_NOINLINE void with_stack_bytes(Function& use)
{
    alignas(task_alignment) std::byte storage[Size];
    use(storage);
}

/// Calls `use` with room on the stack for a task of this type, and not much more.
template <class Function>
void with_stack_room(const task_type& type, Function use)
{
    constexpr std::size_t small = 512;
    if (type.size <= small)
        with_stack_bytes<small>(use);
    else
        with_stack_bytes<largest_inline_task>(use);
}

} // namespace spillway::detail
