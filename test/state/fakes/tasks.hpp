// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "queue/task_queue.hpp"

/// Tasks that are only a letter, as neither the queue nor the scheduler runs one.
namespace fakes {

using spillway::detail::task_kind;
using spillway::detail::task_type;

inline constexpr task_type handler{1, task_kind::handler};
inline constexpr task_type posted{1, task_kind::posted};
inline constexpr task_type job{sizeof(void*), task_kind::job};

inline void build(const spillway::detail::place& at, const task_type& type, char letter)
{
    ::new (at.entry->storage()) char(letter);
    at.entry->publish(type);
}

inline char letter_of(const spillway::detail::task_queue::entry& taken)
{
    return *static_cast<const char*>(taken.found->storage());
}

inline bool bars_nothing(std::uint64_t)
{
    return false;
}

} // namespace fakes
