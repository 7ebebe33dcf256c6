// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"

#include <spillway/detail/pool_clock.hpp>

#include <cstdint>

namespace spillway::detail {

/// Moves it forward to `time`, if that is later.
void move_manual_clock(time_point time) noexcept;

/// While it lives, the thread that made it drives manual pools: the deadlines that it sets are on
/// their clock, and nobody else can be expected to run their tasks.
class manual_driver
{
public:
    manual_driver() noexcept;
    manual_driver(const manual_driver&) = delete;
    manual_driver& operator=(const manual_driver&) = delete;
    ~manual_driver();

    const std::uint64_t thread; // never reused, unlike a `std::thread::id`
    loose_hook hook;
};

} // namespace spillway::detail
