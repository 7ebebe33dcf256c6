// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/waiting_room.hpp"

#include <spillway/detail/sync.hpp>

namespace spillway::detail {

/// It lives on the stack of the thread that waits.
struct thread_waiter : waiter
{
    thread_waiter() noexcept { is_thread = true; }

    event released;
};

} // namespace spillway::detail
