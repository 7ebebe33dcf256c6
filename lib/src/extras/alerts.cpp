// SPDX-License-Identifier: BSL-1.0

#include "base/settings.hpp"
#include "extras/stats_reading.hpp"

#include <spillway/alerts.hpp>
#include <spillway/detail/text.hpp>

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

void require_share(const char* field, double value)
{
    if (!(value > 0) || !std::isfinite(value))
        detail::throw_invalid(field, std::to_string(value), "must be finite and above 0");
}

double share_of(std::size_t part, std::size_t whole) noexcept
{
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

double share_of(duration part, duration whole) noexcept
{
    return std::chrono::duration<double>(part) / whole;
}

double queue_fill(const pool_stats& stats) noexcept
{
    if (stats.stopped || !stats.capacity)
        return 0;
    // A bound in time that comes to no task at all is passed by the first.
    return share_of(stats.queued, std::max<std::size_t>(*stats.capacity, stats.max_wait ? 1 : 0));
}

std::size_t unreserved_threads(const pool_stats& stats) noexcept
{
    return stats.max_threads - std::min(stats.max_threads, stats.reserved_threads);
}

// Threads above the chosen limit are parked, and reserved ones take no ordinary task.
std::size_t usable_threads(const pool_stats& stats) noexcept
{
    const std::size_t threads = stats.reserved_threads > 0
                                    ? std::min(stats.threads, unreserved_threads(stats))
                                    : stats.threads;
    return detail::has_lower_limit(stats) ? std::min(threads, stats.thread_limit) : threads;
}

// The queued tasks that a reserved thread would leave standing.
std::size_t barred_tasks(const pool_stats& stats) noexcept
{
    if (stats.reserved_threads == 0)
        return 0;
    return stats.by_priority[priority::low].queued + stats.by_priority[priority::normal].queued;
}

std::uint64_t ordinary_starts(const pool_stats& stats) noexcept
{
    return stats.by_priority[priority::low].started + stats.by_priority[priority::normal].started;
}

std::string task_text(const task_summary& task)
{
    return (task.label.empty() ? "a handler with no label" : detail::quoted(task.label)) +
           (task.tenant.empty() ? "" : " of tenant " + detail::quoted(task.tenant)) +
           " has run for " + detail::rounded_text(task.age) + " on thread " +
           std::to_string(task.thread_number);
}

std::string stuck_text(const pool_stats& stats, duration limit)
{
    constexpr std::size_t most_named = 3;
    const std::vector<task_summary>& tasks = stats.oldest_tasks;
    if (tasks.empty())
        return "the oldest task has run for " + detail::rounded_text(stats.longest_running);

    std::string text = task_text(tasks[0]);
    for (std::size_t i = 1; i < tasks.size() && tasks[i].age >= limit && i <= most_named; ++i)
        text += i < most_named ? "; " + task_text(tasks[i]) : "; and more";
    return text;
}

// Null if no label has had any since `last`.
const label_stats* label_with_most_time(const pool_stats& last, const pool_stats& stats)
{
    const label_stats* worst = nullptr;
    std::chrono::duration<double> most{};
    for (const label_stats& each : stats.by_label) {
        const auto before = std::ranges::find(last.by_label, each.name, &label_stats::name);
        const auto growth = before == last.by_label.end() ? each.worker_time
                                                          : each.worker_time - before->worker_time;
        if (growth > most) {
            most = growth;
            worst = &each;
        }
    }
    // It is not to blame if handlers with no label took more.
    auto unlabelled = stats.run_time.sum - last.run_time.sum;
    for (const label_stats& each : stats.by_label)
        unlabelled -= each.worker_time;
    for (const label_stats& each : last.by_label)
        unlabelled += each.worker_time;
    return most >= unlabelled ? worst : nullptr;
}

std::string utilisation_text(const pool_stats& stats)
{
    using std::to_string;
    return to_string(stats.active) + " of " + to_string(stats.max_threads) + " threads are active" +
           (stats.reserved_threads > 0 ? " (" + to_string(stats.reserved_threads) + " reserved)"
                                       : "");
}

} // namespace

const char* name_of(alert_kind kind) noexcept
{
    static constexpr std::array names{"high_utilisation", "queue_filling", "refusals",
                                      "caller_runs",      "stuck_task",    "event_loop_lag",
                                      "starved",          "spills"};
    return names[static_cast<std::size_t>(kind)];
}

struct alert_tracker::reading
{
    double level; // 1 is the threshold
    duration raise_after;
    std::string figures;
};

alert_tracker::alert_tracker(std::string pool_name, const alert_thresholds& thresholds)
    : pool_(std::move(pool_name)), thresholds_(thresholds)
{
    require_share("utilisation", thresholds.utilisation);
    require_share("queue_fill", thresholds.queue_fill);
    require_share("clear_below", thresholds.clear_below);
    if (thresholds.clear_below > 1)
        detail::throw_invalid("clear_below", std::to_string(thresholds.clear_below), "is above 1");
    detail::require_positive("stuck_task", thresholds.stuck_task);
    detail::require_positive("event_loop_lag", thresholds.event_loop_lag);
    detail::require_not_negative("raise_after", thresholds.raise_after);
    detail::require_not_negative("clear_after", thresholds.clear_after);
}

void alert_tracker::watch_queue(const pool_stats& stats, time_point time) noexcept
{
    const std::uint64_t starts = ordinary_starts(stats);
    const bool is_new_pool = !last_ || stats.submitted < last_->submitted;
    const bool has_started_ordinary = is_new_pool || starts > most_ordinary_starts_;
    if (has_started_ordinary)
        most_ordinary_starts_ = starts;

    // Health checks on a reserved thread do not hide a stall. Nor do callers that run their own
    // tasks, since only workers time theirs.
    const bool has_moved = last_ && barred_tasks(*last_) > 0 && barred_tasks(stats) > 0
                               ? has_started_ordinary
                               : !last_ || stats.queued + stats.waiting == 0 ||
                                     last_->queued + last_->waiting == 0 ||
                                     stats.run_time.count() != last_->run_time.count();
    if (has_moved)
        queue_moved_ = time;
}

std::vector<alert> alert_tracker::observe(const pool_stats& stats, time_point time)
{
    watch_queue(stats, time);
    std::vector<alert> changes;
    for (std::size_t i = 0; i < conditions_.size(); ++i) {
        const auto kind = static_cast<alert_kind>(i);
        const reading seen = read(kind, stats, time);
        if (flips(conditions_[i], seen, time))
            changes.push_back(announce(kind, seen.figures + culprit(kind, stats)));
    }
    last_ = stats;
    return changes;
}

alert_tracker::reading alert_tracker::read(alert_kind kind, const pool_stats& stats,
                                           time_point time) const
{
    using std::to_string;
    const pool_stats& last = last_ ? *last_ : stats;
    const auto counted = [](std::uint64_t tasks, const char* what) {
        return reading{static_cast<double>(tasks), {}, to_string(tasks) + what};
    };

    switch (kind) {
    case alert_kind::high_utilisation: // not of `thread_limit`, which is meant to be in full use
        return {share_of(stats.active, unreserved_threads(stats)) / thresholds_.utilisation,
                thresholds_.raise_after, utilisation_text(stats)};
    case alert_kind::queue_filling:
        return {queue_fill(stats) / thresholds_.queue_fill, thresholds_.raise_after,
                detail::queue_text(stats)};
    case alert_kind::refusals:
        return counted(detail::increase(detail::refusals_in(last), detail::refusals_in(stats)),
                       " refused since the last check");
    case alert_kind::caller_runs:
        return counted(detail::increase(last.caller_ran, stats.caller_ran),
                       " ran on callers since the last check");
    case alert_kind::spills:
        return counted(detail::increase(last.spilled, stats.spilled),
                       " spilled since the last check");
    case alert_kind::stuck_task:
        return {share_of(stats.longest_running, thresholds_.stuck_task),
                {},
                stuck_text(stats, thresholds_.stuck_task)};
    case alert_kind::event_loop_lag:
        return {share_of(stats.event_loop_lag, thresholds_.event_loop_lag), thresholds_.raise_after,
                "I/O handlers wait " + detail::rounded_text(stats.event_loop_lag)};
    case alert_kind::starved: break;
    }

    // The pool sees waits for its own futures and for room. Any other looks like a long task.
    const duration still = time - queue_moved_;
    const std::size_t threads = usable_threads(stats);
    const duration limit =
        stats.blocked >= threads ? thresholds_.raise_after : thresholds_.stuck_task;
    const bool all_taken =
        !stats.stopped && !stats.paused && threads > 0 && stats.active >= threads;
    const std::size_t barred = barred_tasks(stats);
    return {all_taken && still > duration() && still >= limit ? 1.0 : 0.0,
            {},
            to_string(stats.blocked) + " of " + to_string(std::max(threads, stats.blocked)) +
                " threads wait for a pool, and " +
                to_string(barred > 0 ? barred : stats.queued + stats.waiting) +
                " tasks have stood still for " + detail::rounded_text(still)};
}

// What was refused may be innocent. What took the workers' time is why.
std::string alert_tracker::culprit(alert_kind kind, const pool_stats& stats) const
{
    if (!is_raised(kind) || !last_ || kind == alert_kind::stuck_task || kind == alert_kind::starved)
        return {};
    const label_stats* const worst = label_with_most_time(*last_, stats);
    return worst ? "; most worker time went to " + detail::quoted(worst->name) : "";
}

bool alert_tracker::flips(condition& state, const reading& seen, time_point time) const noexcept
{
    const bool contradicted = state.raised ? seen.level < thresholds_.clear_below : seen.level >= 1;
    if (!contradicted) {
        state.contradicted_since.reset();
        return false;
    }
    state.contradicted_since = state.contradicted_since.value_or(time);
    if (time - *state.contradicted_since <
        (state.raised ? thresholds_.clear_after : seen.raise_after))
        return false;
    state = {!state.raised, {}};
    return true;
}

std::vector<alert> alert_tracker::finish()
{
    std::vector<alert> changes;
    for (std::size_t i = 0; i < conditions_.size(); ++i) {
        if (std::exchange(conditions_[i], {}).raised)
            changes.push_back(announce(static_cast<alert_kind>(i), "the pool is gone"));
    }
    return changes;
}

bool alert_tracker::is_raised(alert_kind kind) const noexcept
{
    return conditions_[static_cast<std::size_t>(kind)].raised;
}

alert alert_tracker::announce(alert_kind kind, const std::string& figures) const
{
    const bool raised = is_raised(kind);
    return {pool_, kind, raised,
            detail::pool_label(pool_) + ": " + name_of(kind) +
                (raised ? " raised: " : " cleared: ") + figures};
}

} // namespace spillway
