// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/drain_report.hpp>

namespace spillway {

class pool;

namespace detail {

/// Who waits for a drain. A caller inside the pool is tracked work, which the drain cannot tell
/// from any other, so it then waits only for tasks and permits.
enum class drain_caller : unsigned char {
    outside,
    inside,
    inside_with_permit,
};

drain_report drain(core& state, time_point deadline, drain_caller from);

/// Waits for the threads that `async_drain` has started.
void join_drains(pool& owner) noexcept;

} // namespace detail
} // namespace spillway
