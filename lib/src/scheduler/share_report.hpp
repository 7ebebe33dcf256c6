// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/flow_table.hpp"

#include <spillway/stats.hpp>

namespace spillway::detail {

/// The figures by priority and tenant, in a form that can be copied under the lock.
struct share_report
{
    per_priority<priority_stats> by_priority; ///< Without the plain tasks that started.
    flow_table::figure_list tenants;
};

} // namespace spillway::detail
