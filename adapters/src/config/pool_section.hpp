// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "ini_file.hpp"

#include <spillway/config.hpp>

#include <functional>
#include <string>
#include <vector>

namespace spillway::detail {

/// What a section asks for, valid and with the thread counts filled in.
struct pool_plan
{
    options settings;
    std::string spill_target; ///< A policy does not say where it spills.
};

/// Returns the pool of that name if this section may spill to it; otherwise null.
using spill_targets = std::function<pool*(const std::string& name)>;

/// @throws config_error
pool_plan plan_pool(const ini_section& section, const spill_targets& targets,
                    const configured_pools::adjustment& adjust);

/// A line for each setting in which `wanted` differs from `running`.
/// @throws config_error if one of them cannot change live.
std::vector<std::string> live_changes(const ini_section& section, const pool_plan& running,
                                      const pool_plan& wanted);

} // namespace spillway::detail
