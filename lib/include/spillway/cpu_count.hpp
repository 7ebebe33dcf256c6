// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <cstddef>

namespace spillway {

/// The number of CPUs that the calling thread can keep busy; at least 1.
///
/// On Linux this is the smaller of its CPU affinity and the tightest cgroup (v1 or v2) quota over
/// the process, rounded up. Elsewhere it is the number of hardware threads. Each call reads the
/// limits afresh, from a few small files.
///
/// \par Thread safety
/// Safe.
SPILLWAY_DECL std::size_t available_cpus();

} // namespace spillway
