// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <thread>

namespace spillway::detail {

/// Joins `thread`, or detaches it if a handler on that very thread is destroying the pool.
inline void join_unless_self(std::thread& thread)
{
    if (thread.get_id() == std::this_thread::get_id())
        thread.detach();
    else
        thread.join();
}

} // namespace spillway::detail
