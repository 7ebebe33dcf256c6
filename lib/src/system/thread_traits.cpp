// SPDX-License-Identifier: BSL-1.0

#include "system/thread_traits.hpp"

#include <algorithm>
#include <system_error>

namespace spillway::detail {

thread_traits::thread_traits(const options& settings)
    : niceness_(settings.niceness),
      cpus_(settings.cpu_affinity.empty() ? platform::cpus_of_this_thread()
                                          : settings.cpu_affinity),
      has_affinity_option_(!settings.cpu_affinity.empty())
{
    std::fegetenv(&floating_point_);
}

bool thread_traits::can_be_passed_on() const noexcept
{
    const platform::scheduling own = platform::scheduling_of_this_thread();
    return own.policy == creators_.policy && own.priority == creators_.priority &&
           own.niceness <= std::max(creators_.niceness, niceness_.value_or(creators_.niceness));
}

void thread_traits::adopt(const inheritance& inherited) const
{
    platform::set_signal_mask_of_this_thread(signals_);
    std::fesetenv(&floating_point_);
    std::feclearexcept(FE_ALL_EXCEPT);

    const platform::scheduling own = platform::scheduling_of_this_thread();
    if (own.policy == inherited.policy && own.policy != creators_.policy)
        platform::set_policy_of_this_thread(creators_);
    const int wanted = niceness_.value_or(creators_.niceness);
    const int nice_error =
        own.niceness == wanted ? 0 : platform::set_niceness_of_this_thread(wanted);

    const bool sets_cpus =
        has_affinity_option_ ||
        (inherited.cpus != cpus_ && platform::cpus_of_this_thread() == inherited.cpus);
    const int cpu_error = sets_cpus ? platform::set_cpus_of_this_thread(cpus_) : 0;

    if (nice_error != 0 && niceness_)
        throw std::system_error(nice_error, std::generic_category(),
                                "cannot set niceness " + std::to_string(wanted));
    if (cpu_error != 0 && has_affinity_option_)
        throw std::system_error(cpu_error, std::generic_category(), "cannot set cpu_affinity");
}

} // namespace spillway::detail
