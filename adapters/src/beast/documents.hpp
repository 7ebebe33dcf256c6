// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "recorder.hpp"

#include <spillway/prometheus.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace spillway::detail {

std::string statistics_json(const std::vector<pool_snapshot>& pools, const history_report& history);

/// `{"healthy": ..., "unhealthy_pools": [...]}`
std::string health_json(const std::vector<pool_snapshot>& unhealthy);

std::string_view live_page() noexcept;

} // namespace spillway::detail
