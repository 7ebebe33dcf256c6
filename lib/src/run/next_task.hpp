// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "run/core.hpp"

// How a worker gets its next task: straight from the FIFO, unless the order of service is in use.

namespace spillway::detail {

/// The result is empty unless the turn has an ordered task. See `scheduler::take_turn`.
task_queue::entry take_turn(core& state, worker_turn& turn, task_queue::reader& reader,
                            bool was_in_vain) noexcept;

/// Whether there is nothing to ask the scheduler about. It may be wrong for a moment.
inline bool has_no_turn_to_take(core& state, const worker_turn& turn) noexcept
{
    const task_queue& queue = state.sched.queue();
    return !turn.owner && !state.sched.hint().has_ordered_task.load(std::memory_order_relaxed) &&
           queue.head_ticket() == queue.tickets() && !queue.has_stragglers();
}

template <class PopPlain>
BOOST_NOINLINE task_queue::entry next_task_in_order(core& state, worker_turn& turn,
                                                    task_queue::reader& reader,
                                                    PopPlain pop_plain) noexcept
{
    if (has_no_turn_to_take(state, turn)) {
        state.sched.queue().count_now(reader);
        return {};
    }
    if (const task_queue::entry ordered = take_turn(state, turn, reader, false);
        ordered || !turn.owner)
        return ordered;
    if (const task_queue::entry plain = pop_plain())
        return plain;
    return take_turn(state, turn, reader, true);
}

BOOST_FORCEINLINE bool is_plain_turn(const core& state, const worker_turn& turn) noexcept
{
    return !turn.owner && !state.sched.hint().is_ordered.load(std::memory_order_relaxed);
}

/// Counts the reader's last task, and takes the next. `end_turn` must follow the last call.
template <class PopPlain>
BOOST_FORCEINLINE task_queue::entry
next_task(core& state, worker_turn& turn, task_queue::reader& reader, PopPlain pop_plain) noexcept
{
    if (is_plain_turn(state, turn)) [[likely]]
        return pop_plain();
    return next_task_in_order(state, turn, reader, pop_plain);
}

inline void end_turn(core& state, worker_turn& turn, task_queue::reader& reader) noexcept
{
    if (turn.owner)
        state.apply(&scheduler::end_turn, turn, reader, state.now());
}

} // namespace spillway::detail
