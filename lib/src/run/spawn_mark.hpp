// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <atomic>
#include <source_location>

namespace spillway::detail {

/// In the context of a spawned coroutine and of all that descends from it, under its pool's
/// `spawn_key`.
struct spawn_mark
{
    std::source_location where;
    std::atomic<bool> holds_permit{true};
};

} // namespace spillway::detail
