// SPDX-License-Identifier: BSL-1.0

#include "run/next_task.hpp"

namespace spillway::detail {

task_queue::entry take_turn(core& state, worker_turn& turn, task_queue::reader& reader,
                            bool was_in_vain) noexcept
{
    state.apply(&scheduler::take_turn, turn, reader, was_in_vain);
    if (!turn.entry)
        return {};
    // Its producer may still be building it. That is part of the task's own turn.
    record& header = static_cast<ordered_task*>(turn.entry)->header();
    for (unsigned round = 0;; back_off(round++)) {
        if (const task_type* const type = header.type.load(std::memory_order_acquire))
            return {&header, type};
    }
}

} // namespace spillway::detail
