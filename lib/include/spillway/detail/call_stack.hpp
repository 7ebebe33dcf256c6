// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

// For adapters, which must tell one request's code from another's on the same thread.

namespace spillway::detail {

/// Whether `object` is a local variable on the calling thread's own stack, and so cannot outlast a
/// suspension. False in the heap, in a coroutine's frame and on a fiber.
SPILLWAY_DECL bool is_local_to_thread(const void* object) noexcept;

/// Grows with each task or handler that a pool runs inside the calling code.
SPILLWAY_DECL unsigned dispatch_depth() noexcept;

} // namespace spillway::detail
