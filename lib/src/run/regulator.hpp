// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "system/timekeeper.hpp"

#include <spillway/detail/core_ptr.hpp>

namespace spillway::detail {

/// Makes the reviews of a pool's overload control, on its timekeeper.
class regulator
{
public:
    explicit regulator(core& owner) noexcept;

    void review_by(time_point time) noexcept;

    /// For a pool that has stopped. Waits for a review that has begun.
    void stop() noexcept { alarm_.cancel(); }

private:
    void review() noexcept;

    core& owner_;
    alarm alarm_;
};

} // namespace spillway::detail
