// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "scheduler/share_report.hpp"

#include <spillway/stats.hpp>

namespace spillway::detail {

/// Fills in `by_priority` and `busiest_tenants`. So far, `queue_wait` has only the plain tasks
/// that have started.
void add_shares(const share_report& shares, pool_stats& s);

} // namespace spillway::detail
