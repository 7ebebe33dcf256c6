// SPDX-License-Identifier: BSL-1.0
#pragma once

namespace spillway::detail {

/// A handler that the pool posts to Asio's queue for itself.
enum class reactor_signal : unsigned char {
    none,
    kick,  // gets a seated worker out, to run a task
    probe, // shows how long a ready handler waits
};

} // namespace spillway::detail
