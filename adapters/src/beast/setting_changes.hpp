// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/prometheus.hpp>

#include <string>

namespace spillway::detail {

/// As in `max_threads 4 to 8, when_full reject to discard`. Empty if nothing differs.
std::string setting_changes(const pool_snapshot& before, const pool_snapshot& now);

const char* growth_name(growth_order growth) noexcept;

} // namespace spillway::detail
