// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/access.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/time.hpp>

#include <chrono>
#include <optional>
#include <type_traits>

namespace spillway {

/// When the answer to a request or a call is no longer wanted. For `with`, or for one call.
class deadline
{
public:
    /// So long after each call or `with` that it is given to. The largest duration means never.
    explicit deadline(saturating_duration limit) noexcept : limit_(limit) {}

    /// At that time. Another clock than the steady one is compared with it now.
    template <class Clock, class Duration>
    explicit deadline(std::chrono::time_point<Clock, Duration> time) noexcept
    {
        const duration since_epoch = saturating_duration(time.time_since_epoch());
        if constexpr (std::is_same_v<Clock, std::chrono::steady_clock>) {
            time_ = detail::later({}, std::max(since_epoch, duration::zero()));
        } else if (since_epoch != duration::max()) {
            const duration now = saturating_duration(Clock::now().time_since_epoch());
            time_ = detail::deadline_after(std::max(since_epoch, now) - now);
        }
    }

private:
    friend detail::access;

    duration limit_ = duration::max();
    detail::time_point time_ = detail::never;
};

/// Frees clean-up work from its request's deadline, and from the cancellation that comes with it.
/// A `deadline` beside it sets a new one, which may be later.
inline constexpr struct no_deadline_t
{
    explicit no_deadline_t() = default;
} no_deadline{};

/// The time until the calling code's deadline: zero once that has passed, and nothing if it has
/// none.
SPILLWAY_DECL std::optional<duration> time_left() noexcept;

} // namespace spillway
