// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstdint>

namespace spillway::detail {

/// A handler that the pool posts to Asio's queue for itself.
struct reactor_signal
{
    enum class kind : unsigned char {
        none,
        kick,   // gets a seated worker out, to run a task
        probe,  // shows how long a ready handler waits
        marker, // a kick that also holds a task's place; see `interleaving`
    };

    kind what = kind::none;
    std::uint64_t ticket = 0; // of a marker's task
};

} // namespace spillway::detail
