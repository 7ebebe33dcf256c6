// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "sample.hpp"

#include <spillway/alerts.hpp>
#include <spillway/prometheus.hpp>

#include <deque>
#include <string>
#include <vector>

namespace spillway::detail {

/// Something to mark on a pool's charts.
struct mark
{
    moment at;
    const char* type; ///< `raised`, `cleared`, `settings` or `state`.
    std::string text;
};

struct raised_alert
{
    alert_kind kind;
    moment since;
};

/// A copy of what is known of a pool.
struct history_excerpt
{
    std::vector<raised_alert> alerts;
    std::vector<sample> samples;
    std::vector<mark> marks;
};

/// One pool's alerts and its last hour, in bounded memory. It reads no clock and has no thread.
class SPILLWAY_DECL pool_history
{
public:
    static constexpr std::size_t most_fine = 120, most_coarse = 360, most_marks = 256;
    static constexpr std::chrono::seconds coarse_length{10};

    /// If the pool `is_new`, what its counters hold has only just happened, and may raise alerts.
    pool_history(const pool_snapshot& first, moment time, bool is_new,
                 const alert_thresholds& thresholds);

    /// `time` must be later than the last.
    void record(const pool_snapshot& now, moment time);

    /// The alerts that are raised now, and the samples and marks that are later than `since`.
    history_excerpt after(moment since) const;

private:
    void judge(const pool_stats& stats, moment time);
    void add_mark(moment time, const char* type, std::string text);
    void add_sample(sample latest);

    alert_tracker tracker_;
    pool_snapshot last_;
    std::vector<raised_alert> alerts_;
    std::deque<sample> coarse_, fine_;
    std::deque<mark> marks_;
};

} // namespace spillway::detail
