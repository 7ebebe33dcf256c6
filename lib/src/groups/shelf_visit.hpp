// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "run/shelf.hpp"

#include <spillway/detail/core_ptr.hpp>

namespace spillway::detail {

/// Queues a job that runs the oldest task on `target`, under the priority and tenant in `terms`. If
/// the pool will not run that job, the groups of all the tasks there are cancelled.
void queue_visit(core& state, shelf& target, const request_terms& terms) noexcept;

} // namespace spillway::detail
