// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/platform/system.hpp"

#include <spillway/options.hpp>

#include <cfenv>
#include <vector>

namespace spillway::detail {

/// What a new thread would inherit from whichever thread happened to start it. A pool's workers get
/// its creator's instead.
class thread_traits
{
public:
    /// The calling thread's, with what the options say in their place.
    explicit thread_traits(const options& settings);

    /// A held pool takes this from the thread that runs it. Call it only while there are no
    /// workers.
    void capture_signal_mask() noexcept { signals_ = platform::signal_mask_of_this_thread(); }

    /// Whether a thread that this one starts can get them. Without privileges, no thread can lower
    /// its nice value or leave the idle class.
    bool can_be_passed_on() const noexcept;

    /// What the calling thread would pass on, that a factory may also set.
    struct inheritance
    {
        static inheritance of_this_thread()
        {
            return {platform::scheduling_of_this_thread().policy, platform::cpus_of_this_thread()};
        }

        int policy;
        std::vector<unsigned> cpus;
    };

    /// Gives them to the calling thread, whose starter had `inherited`.
    /// @throws std::system_error if an option cannot be applied; the rest has been by then.
    void adopt(const inheritance& inherited) const;

private:
    platform::scheduling creators_ = platform::scheduling_of_this_thread();
    std::optional<int> niceness_;
    std::vector<unsigned> cpus_;
    bool has_affinity_option_;
    std::fenv_t floating_point_{};
    platform::signal_mask signals_ = platform::signal_mask_of_this_thread();
};

} // namespace spillway::detail
