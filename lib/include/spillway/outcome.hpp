// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

namespace spillway {

/// The ways in which a task can end. Each task ends in exactly one, and `pool_stats` counts each.
enum class outcome : unsigned char {
    completed, ///< It ran and returned.
    failed,    ///< It ran and threw.
    rejected,  ///< The pool was full or closed, and the caller or the policy's handler was told.
    dropped,   ///< `discard` or `discard_oldest` threw it away.
    expired,   ///< It waited too long or had no time left to run, or its deadline stopped it.
    cancelled, ///< It was cancelled, or its pool stopped, before it started; or it was stopped.
    spilled,   ///< `spill_to` sent it to another executor.
    abandoned, ///< `cancel()` handed it back, or the pool's destructor destroyed it.
};

} // namespace spillway
