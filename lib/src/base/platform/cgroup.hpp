// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <cstddef>
#include <filesystem>
#include <optional>

namespace spillway::detail {

/// The tightest CPU quota of this process's cgroups and their visible ancestors, in whole CPUs,
/// rounded up. Empty if there is none; files that are missing or malformed set no limit.
/// `root` is the folder that holds `proc` and `sys`.
SPILLWAY_DECL std::optional<std::size_t> cgroup_cpu_limit(const std::filesystem::path& root);

} // namespace spillway::detail
