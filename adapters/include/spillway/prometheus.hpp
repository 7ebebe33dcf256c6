// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/options.hpp>
#include <spillway/stats.hpp>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace spillway {

/// The options that decide what a pool does under load, and that `pool_stats` does not have.
struct published_settings
{
    std::optional<std::size_t> capacity;   ///< As it was set, also under a bound in time.
    std::optional<std::string> when_full;  ///< The policy's name; nothing for an unbounded queue.
    duration wait_limit = duration::max(); ///< That of `wait_for_room_up_to`.
    duration max_queue_time = duration::max();
    duration keep_alive{};
    growth_order growth = growth_order::queue_first;
    std::size_t permits = 0;
    std::size_t max_waiting = 0;
};

/// One pool's statistics, under a name that is fit to publish.
struct pool_snapshot
{
    /// The pool's name, with U+FFFD for invalid UTF-8 and for control characters other than tab
    /// and newline. If another pool has it, `#2`, `#3` and so on is added. A pool keeps the name
    /// that it first got, so its counters never turn into those of another.
    std::string name;

    /// In labels and tenants' names, control characters and invalid UTF-8 are written as `\xNN`,
    /// and a backslash is doubled. So different names stay different.
    pool_stats stats;

    published_settings settings = {};

    /// No other pool of the process has it, or will, whereas a name passes on when its pool is
    /// gone.
    std::uint64_t id = 0;

    /// Whether a priority other than `normal` shows in `stats`. If not, `by_priority` only repeats
    /// the pool's own figures.
    SPILLWAY_DECL bool uses_priorities() const noexcept;
};

/// Every pool of the process, oldest first. Thread safety: any thread, at any time.
SPILLWAY_DECL std::vector<pool_snapshot> snapshot_pools();

/// The metrics of every pool, for a `prometheus::Exposer` or `Gateway` that you already have.
/// It reads the pools when it is collected, and costs nothing in between.
class SPILLWAY_DECL pool_collector : public prometheus::Collectable
{
public:
    std::vector<prometheus::MetricFamily> Collect() const override;
};

/// The same metrics in Prometheus's text format.
SPILLWAY_DECL std::string prometheus_text();

} // namespace spillway
