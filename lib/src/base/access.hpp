// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/call_options.hpp>
#include <spillway/deadline.hpp>
#include <spillway/detail/access.hpp>
#include <spillway/detail/pool_clock.hpp>

namespace spillway::detail {

struct access
{
    static const key_ptr& key(const call_options& call) noexcept { return call.key_; }

    static const request_options& request(const call_options& call) noexcept
    {
        return call.request_;
    }

    /// When it passes, for a call that is made now.
    static time_point time(const deadline& limit, pool_clock clock) noexcept
    {
        return limit.limit_ == duration::max() ? clock.adopt(limit.time_)
                                               : clock.after(limit.limit_);
    }

    /// From now on it is a point in time.
    static void fix(deadline& limit, pool_clock clock) noexcept
    {
        limit.time_ = time(limit, clock);
        limit.limit_ = duration::max();
    }
};

} // namespace spillway::detail
