// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/drain_report.hpp>

namespace spillway::detail {

drain_report drain(core& state, time_point deadline);

} // namespace spillway::detail
