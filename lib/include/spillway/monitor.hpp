// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/alerts.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/stats.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <thread>

namespace spillway {

/// One printable line about a pool: its levels now, and what has happened since `earlier`. The
/// thread limit, reserved threads, a bound in time, I/O handlers and overruns are there where they
/// apply.
SPILLWAY_DECL std::string status_line(std::string_view pool_name, const pool_stats& stats,
                                      const pool_stats& earlier = {});

/// The handlers run on the monitor's thread, under no lock, and must not destroy the monitor. By
/// default each writes a line on standard error, which is also where their exceptions go. A
/// `stuck_task` alert is raised in the context of the oldest task.
struct monitor_options
{
    /// How often each pool is looked at.
    saturating_duration check_interval = std::chrono::seconds(1);

    /// How often a check also writes status lines. `duration::max()` for never.
    saturating_duration status_interval = std::chrono::seconds(60);

    alert_thresholds thresholds = {};

    std::function<void(const std::string& pool_name, const std::string& line)> on_status = {};
    std::function<void(const alert&)> on_alert = {};
};

/// While it lives, watches every pool of the process from a thread of its own, so that it can
/// speak when no worker can. Pools may be made and destroyed meanwhile.
class SPILLWAY_DECL monitor
{
public:
    /// @throws std::invalid_argument naming the field, for an interval that is not positive or
    /// thresholds that `alert_tracker` refuses.
    explicit monitor(monitor_options settings = {});

private:
    std::jthread thread_;
};

} // namespace spillway
