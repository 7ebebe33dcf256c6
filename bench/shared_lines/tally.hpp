// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstddef>
#include <cstdint>

// What a workload needs from the measurement. None of it is instrumented, so it adds no writes.

namespace shared_lines {

std::size_t worker_count() noexcept;

/// The body of every task. It ends the process once enough have run.
void do_task() noexcept;

/// For a producer. Waits until the tasks that it has posted are no more than a backlog ahead.
void limit_backlog(std::uint64_t posted) noexcept;

} // namespace shared_lines
