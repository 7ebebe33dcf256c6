// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>
#include <spillway/policy.hpp>

#include <optional>
#include <utility>

namespace spillway {

/// A limit on time in the queue for one call, in place of `options::max_queue_time`.
struct expire_after
{
    explicit expire_after(saturating_duration limit) noexcept : limit(limit) {}

    saturating_duration limit;
};

/// What one call does differently from its pool: a policy, an `expire_after`, or `{both}`.
class call_options
{
public:
    call_options() = default;
    call_options(policy when_full) noexcept : when_full_(std::move(when_full)) {}
    call_options(expire_after expiry) noexcept : max_queue_time_(expiry.limit) {}
    call_options(policy when_full, expire_after expiry) noexcept
        : when_full_(std::move(when_full)), max_queue_time_(expiry.limit)
    {
    }

    const std::optional<policy>& when_full() const noexcept { return when_full_; }
    std::optional<duration> max_queue_time() const noexcept { return max_queue_time_; }

private:
    std::optional<policy> when_full_;
    std::optional<duration> max_queue_time_;
};

} // namespace spillway
