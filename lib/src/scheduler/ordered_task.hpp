// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "queue/task_queue.hpp"
#include "state/flow.hpp"
#include "state/waiting_room.hpp"

#include <memory>

namespace spillway::detail {

/// A task in the order of service. As in the FIFO, it is built and run in place, behind a record.
struct ordered_task : order_entry
{
    struct deleter
    {
        void operator()(ordered_task* task) const noexcept;
    };

    /// With room for a task of this type.
    static std::unique_ptr<ordered_task, deleter> make(const task_type& type);

    /// Whether one of the usual size, which is recycled, has that room.
    static bool fits_usual_size(const task_type& type) noexcept
    {
        return sizeof(ordered_task) + record::size_for(type, true) <= usual_size;
    }

    /// It follows this object.
    record& header() noexcept { return *std::launder(reinterpret_cast<record*>(this + 1)); }

    /// Null unless it is a job.
    queue_node* job() noexcept
    {
        return header().kind == task_kind::job ? stored_node(header().storage()) : nullptr;
    }

    static constexpr std::size_t usual_size = 256;

    alignas(task_alignment) loose_hook age_hook;
    waiter* producer = nullptr; ///< Of a handler; a job knows its own.
    bool has_usual_size = true;
};

using ordered_task_ptr = std::unique_ptr<ordered_task, ordered_task::deleter>;
using ordered_task_list = loose_list<ordered_task, &ordered_task::age_hook>;

/// A task that has been taken out of a pool, and is still in its record.
struct removed_task : task_queue::entry
{
    ordered_task_ptr memory = {}; ///< Unless a reader pins it.
};

} // namespace spillway::detail
