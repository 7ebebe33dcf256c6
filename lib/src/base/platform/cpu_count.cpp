// SPDX-License-Identifier: BSL-1.0
#include <spillway/cpu_count.hpp>

#include "base/platform/cgroup.hpp"
#include "base/platform/system.hpp"

#include <algorithm>
#include <thread>

namespace spillway {

std::size_t available_cpus()
{
    std::size_t cpus = std::thread::hardware_concurrency();
#ifdef SPILLWAY_USES_LINUX
    if (const auto allowed = detail::platform::cpus_of_this_thread(); !allowed.empty())
        cpus = allowed.size();
    cpus = std::min(cpus, detail::cgroup_cpu_limit("/").value_or(cpus));
#endif
    return std::max<std::size_t>(cpus, 1);
}

} // namespace spillway
