// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/thread/thread_only.hpp>

namespace spillway::detail {

/// Clears a Boost.Thread interruption that was meant for other code on this thread.
inline void drop_interruption() noexcept
{
    try {
        boost::this_thread::interruption_point();
    } catch (const boost::thread_interrupted&) { // NOLINT(bugprone-empty-catch)
    }
}

} // namespace spillway::detail
