// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/blockage_detector.hpp"
#include "system/sentinel.hpp"
#include "system/timekeeper.hpp"

#include <spillway/detail/core_ptr.hpp>

#include <atomic>

namespace spillway::detail {

/// Makes a pool's rounds on its timekeeper, and leaves it to the sentinel in between.
class watchdog final : private sentinel_entry
{
public:
    explicit watchdog(core& owner) noexcept;

    void look_by(time_point time) noexcept { alarm_.ring_by(time); }

    /// Waits for a round that has begun, and makes no more.
    void stop() noexcept;

private:
    need needs_waking() const noexcept override;
    void wake() noexcept override { look_by(now()); }

    /// How many operations and handlers in the `io_context` are not the pool's own.
    long pending_io() const noexcept;

    void make_round() noexcept;
    bool are_workers_held_up() noexcept;

    core& owner_;
    alarm alarm_;
    std::atomic<bool> has_stopped_{false};
    std::atomic<long> io_at_last_round_{0};

    // The timekeeper's alone.
    blockage_detector blockage_;
    time_point last_trim_{};
    bool may_be_enrolled_ = false;
};

} // namespace spillway::detail
