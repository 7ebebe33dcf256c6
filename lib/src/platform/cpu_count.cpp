// SPDX-License-Identifier: BSL-1.0
#include <spillway/cpu_count.hpp>

#include "cgroup.hpp"
#include "system.hpp"

#include <algorithm>
#include <array>
#include <thread>

#ifdef SPILLWAY_USES_LINUX
#include <sched.h>
#endif

namespace spillway {

std::size_t available_cpus()
{
    std::size_t cpus = std::thread::hardware_concurrency();
#ifdef SPILLWAY_USES_LINUX
    // One cpu_set_t holds 1,024 CPUs, and the call fails on a kernel that has room for more.
    std::array<cpu_set_t, 8> affinity{};
    if (sched_getaffinity(0, sizeof affinity, affinity.data()) == 0)
        cpus = static_cast<std::size_t>(CPU_COUNT_S(sizeof affinity, affinity.data()));
    cpus = std::min(cpus, detail::cgroup_cpu_limit("/").value_or(cpus));
#endif
    return std::max<std::size_t>(cpus, 1);
}

} // namespace spillway
