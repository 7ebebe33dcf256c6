// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "queue/task_queue.hpp"

#include <spillway/detail/refusal_outcome.hpp>
#include <spillway/error.hpp>
#include <spillway/stats.hpp>

#include <algorithm>
#include <cstdint>

namespace spillway::detail {

/// What the queue does not count itself.
struct counters
{
    /// A task that has ended without entering the queue.
    void turn_away(outcome way) noexcept
    {
        ++never_queued;
        ++ended[way];
    }

    /// A worker that is added for an errand may be one over the limit, for a moment.
    void note_threads(std::size_t workers, std::size_t limit) noexcept
    {
        events.peak_threads = std::max(events.peak_threads, std::min(workers, limit));
    }

    void add_io_handlers(std::uint64_t completed, std::uint64_t failed) noexcept
    {
        events.io_handlers += completed + failed;
        events.io_handlers_failed += failed;
    }

    /// The events, and how the tasks ended, with those that workers took from the queue.
    pool_stats snapshot(std::uint64_t entered, outcome_counts taken) noexcept
    {
        pool_stats s = events;
        const auto total = [&](outcome way) { return ended[way] + taken[way]; };
        s.submitted = entered + never_queued;
        s.completed = total(outcome::completed);
        s.failed = total(outcome::failed);
        s.rejected = total(outcome::rejected);
        s.dropped = total(outcome::dropped);
        s.expired = total(outcome::expired) + total(stopped_by_deadline);
        s.cancelled = total(outcome::cancelled) + total(stopped_by_cancellation);
        s.spilled = total(outcome::spilled);
        s.abandoned = total(outcome::abandoned);
        s.interrupted = ended.stopped() + taken.stopped();
        s.timed_out = total(stopped_by_deadline);
        s.workers_ran += taken.ran();
        return s;
    }

    pool_stats events; ///< Also `peak_threads` and `running_on_callers`.
    outcome_counts ended;
    std::uint64_t never_queued = 0;
};

} // namespace spillway::detail
