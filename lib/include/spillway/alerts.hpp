// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/stats.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace spillway {

enum class alert_kind : unsigned char {
    high_utilisation, ///< Nearly all the threads that are not reserved are active.
    queue_filling,    ///< A bounded queue is nearly full.
    refusals,         ///< Tasks are being rejected, dropped or left to expire.
    caller_runs,      ///< Tasks are running on their callers.
    stuck_task,       ///< A task has run for too long. The message names the oldest.
    event_loop_lag,   ///< Ready I/O handlers wait too long for a worker.
    starved,          ///< Every unreserved worker waits, and the queue stands still.
    spills,           ///< Tasks are going to the target of `spill_to`.
};

/// The name as it is written in code.
SPILLWAY_DECL const char* name_of(alert_kind kind) noexcept;

/// The start or the end of some trouble in a pool.
struct alert
{
    std::string pool;
    alert_kind kind;
    bool raised;         ///< False when the trouble is over.
    std::string message; ///< One printable line, with the pool's name and the figures.
};

/// When alerts are raised and cleared.
struct alert_thresholds
{
    double utilisation = 0.9; ///< `active` as a share of `max_threads - reserved_threads`.
    double queue_fill = 0.8;  ///< `queued` as a share of `capacity`.
    saturating_duration stuck_task = std::chrono::seconds(30);
    saturating_duration event_loop_lag = std::chrono::milliseconds(100);

    /// How long a level must stay at its threshold. Refusals, caller-runs, spills and a stuck task
    /// are raised as soon as they are seen.
    saturating_duration raise_after = std::chrono::seconds(5);

    /// An alert clears when its level has been below this share of its threshold for `clear_after`.
    double clear_below = 0.75;
    saturating_duration clear_after = std::chrono::seconds(10);
};

/// Decides one pool's alerts from its snapshots. It reads no clock and has no thread.
class SPILLWAY_DECL alert_tracker
{
public:
    using time_point = std::chrono::steady_clock::time_point;

    /// @throws std::invalid_argument naming the field, for a share that is not above 0 and finite,
    /// a `clear_below` above 1, a limit that is not positive, or a negative delay.
    explicit alert_tracker(std::string pool_name, const alert_thresholds& thresholds = {});

    /// Returns the alerts that this snapshot raises or clears. Counters are compared with the last
    /// snapshot's, so the first shows no refusals, caller-runs or spills.
    std::vector<alert> observe(const pool_stats& stats, time_point time);

    /// Clears every raised alert, for a pool that is gone.
    std::vector<alert> finish();

    bool is_raised(alert_kind kind) const noexcept;

private:
    struct reading;

    struct condition
    {
        bool raised = false;
        std::optional<time_point> contradicted_since;
    };

    void watch_queue(const pool_stats& stats, time_point time) noexcept;
    reading read(alert_kind kind, const pool_stats& stats, time_point time) const;
    std::string culprit(alert_kind kind, const pool_stats& stats) const;
    bool flips(condition& state, const reading& seen, time_point time) const noexcept;
    alert announce(alert_kind kind, const std::string& figures) const;

    std::string pool_;
    alert_thresholds thresholds_;
    std::optional<pool_stats> last_;
    time_point queue_moved_{};
    std::uint64_t most_ordinary_starts_ = 0;
    std::array<condition, static_cast<std::size_t>(alert_kind::spills) + 1> conditions_{};
};

} // namespace spillway
