// SPDX-License-Identifier: BSL-1.0

#include "documents.hpp"
#include "setting_changes.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <chrono>
#include <cmath>

namespace spillway::detail {
namespace {

namespace json = boost::json;

double in_seconds(duration time)
{
    return std::chrono::duration<double>(time).count();
}

json::value limit_in_seconds(duration limit)
{
    return limit == duration::max() ? json::value() : json::value(in_seconds(limit));
}

json::object to_json(const histogram& times)
{
    return {{"count", times.count()},
            {"sum_seconds", times.sum.count()},
            {"buckets", json::array(times.buckets.begin(), times.buckets.end())}};
}

json::array priorities_of(const pool_snapshot& pool)
{
    json::array parts;
    if (!pool.uses_priorities())
        return parts;
    for (const priority rank : priorities) {
        const priority_stats& part = pool.stats.by_priority[rank];
        parts.emplace_back(json::object{{"priority", to_string(rank)},
                                        {"queued", part.queued},
                                        {"started", part.started},
                                        {"refused", part.refused},
                                        {"queue_wait", to_json(part.queue_wait)}});
    }
    return parts;
}

json::array tenants_of(const pool_snapshot& pool)
{
    json::array parts;
    for (const tenant_stats& part : pool.stats.busiest_tenants) {
        const json::object waits{{"count", part.queue_wait_count},
                                 {"sum_seconds", part.queue_wait_sum.count()}};
        parts.emplace_back(json::object{{"name", part.name},
                                        {"queued", part.queued},
                                        {"running", part.running},
                                        {"submitted", part.submitted},
                                        {"refused", part.refused},
                                        {"worker_seconds", part.worker_time.count()},
                                        {"queue_wait", waits}});
    }
    return parts;
}

json::array labels_of(const pool_snapshot& pool)
{
    json::array parts;
    for (const label_stats& part : pool.stats.by_label)
        parts.emplace_back(json::object{{"name", part.name},
                                        {"started", part.started},
                                        {"failed", part.failed},
                                        {"interrupted", part.interrupted},
                                        {"refused", part.refused},
                                        {"worker_seconds", part.worker_time.count()}});
    return parts;
}

json::array oldest_tasks_of(const pool_snapshot& pool)
{
    json::array tasks;
    for (const task_summary& task : pool.stats.oldest_tasks)
        tasks.emplace_back(json::object{{"label", task.label},
                                        {"tenant", task.tenant},
                                        {"age_seconds", in_seconds(task.age)},
                                        {"thread", task.thread_number},
                                        {"on_caller", task.on_caller}});
    return tasks;
}

json::object to_json(const pool_snapshot& pool)
{
    const pool_stats& s = pool.stats;
    json::object fields{
        {"name", pool.name},
        {"id", pool.id},
        {"paused", s.paused},
        {"closed", s.closed},
        {"stopped", s.stopped},
        {"threads", s.threads},
        {"peak_threads", s.peak_threads},
        {"threads_started", s.threads_started},
        {"threads_retired", s.threads_retired},
        {"thread_start_failures", s.thread_start_failures},
        {"core_threads", s.core_threads},
        {"max_threads", s.max_threads},
        {"reserved_threads", s.reserved_threads},
        {"thread_limit", s.thread_limit},
        {"capacity", nullptr},
        {"max_wait_seconds", nullptr},
        {"when_full", nullptr},
        {"wait_limit_seconds", limit_in_seconds(pool.settings.wait_limit)},
        {"max_queue_time_seconds", limit_in_seconds(pool.settings.max_queue_time)},
        {"keep_alive_seconds", limit_in_seconds(pool.settings.keep_alive)},
        {"growth", growth_name(pool.settings.growth)},
        {"permits", pool.settings.permits},
        {"max_waiting", pool.settings.max_waiting},
        {"alerts", nullptr},
        {"active", s.active},
        {"blocked", s.blocked},
        {"queued", s.queued},
        {"peak_queued", s.peak_queued},
        {"over_bound", s.over_bound},
        {"waiting", s.waiting},
        {"active_in_io", s.active_in_io},
        {"running_on_callers", s.running_on_callers},
        {"permits_held", s.permits_held},
        {"waiting_for_permit", s.waiting_for_permit},
        {"pending_refusals", s.pending_refusals},
        {"submitted", s.submitted},
        {"completed", s.completed},
        {"failed", s.failed},
        {"rejected", s.rejected},
        {"dropped", s.dropped},
        {"expired", s.expired},
        {"cancelled", s.cancelled},
        {"spilled", s.spilled},
        {"abandoned", s.abandoned},
        {"refused", refused_in(s)},
        {"interrupted", s.interrupted},
        {"workers_ran", s.workers_ran},
        {"caller_ran", s.caller_ran},
        {"waited", s.waited},
        {"queued_over_bound", s.queued_over_bound},
        {"could_not_refuse", s.could_not_refuse},
        {"overran", s.overran},
        {"io_handlers", s.io_handlers},
        {"io_handlers_failed", s.io_handlers_failed},
        {"longest_running_seconds", in_seconds(s.longest_running)},
        {"event_loop_lag_seconds", in_seconds(s.event_loop_lag)},
        {"queue_wait", to_json(s.queue_wait)},
        {"run_time", to_json(s.run_time)},
        {"caller_run_time", to_json(s.caller_run_time)},
        {"permit_wait", to_json(s.permit_wait)},
        {"by_label", labels_of(pool)},
        {"oldest_tasks", oldest_tasks_of(pool)},
        {"by_priority", priorities_of(pool)},
        {"busiest_tenants", tenants_of(pool)},
    };
    if (s.capacity)
        fields["capacity"] = *s.capacity;
    if (s.max_wait)
        fields["max_wait_seconds"] = in_seconds(*s.max_wait);
    if (pool.settings.when_full)
        fields["when_full"] = *pool.settings.when_full;
    return fields;
}

// A row and not an object, as there are hundreds for each pool.
json::array to_json(const sample& stretch)
{
    json::array row{stretch.end.count(), stretch.length.count()};
    for (const float figure : stretch.figures) {
        if (std::isnan(figure))
            row.emplace_back(nullptr);
        else
            row.emplace_back(figure);
    }
    return row;
}

void add_history(json::object& pool, const history_excerpt& history)
{
    json::array& alerts = pool["alerts"].emplace_array();
    for (const raised_alert& each : history.alerts)
        alerts.emplace_back(
            json::object{{"kind", name_of(each.kind)}, {"since_ms", each.since.count()}});
    if (history.samples.empty())
        return;

    json::array samples, marks;
    for (const sample& each : history.samples)
        samples.emplace_back(to_json(each));
    for (const mark& each : history.marks)
        marks.emplace_back(
            json::object{{"at_ms", each.at.count()}, {"type", each.type}, {"text", each.text}});
    pool["samples"] = std::move(samples);
    pool["marks"] = std::move(marks);
}

} // namespace

std::string statistics_json(const std::vector<pool_snapshot>& pools, const history_report& history)
{
    json::array bounds, list, columns{"end_ms", "length_ms"};
    columns.insert(columns.end(), sample::names.begin(), sample::names.end());
    for (const duration bound : histogram::bounds)
        bounds.emplace_back(in_seconds(bound));
    for (const pool_snapshot& pool : pools) {
        json::object fields = to_json(pool);
        if (const auto known = history.pools.find(pool.id); known != history.pools.end())
            add_history(fields, known->second);
        list.emplace_back(std::move(fields));
    }
    return json::serialize(json::object{{"run", history.run},
                                        {"now_ms", history.now.count()},
                                        {"stuck_task_seconds", in_seconds(history.stuck_task)},
                                        {"sample_columns", std::move(columns)},
                                        {"bucket_bounds_seconds", std::move(bounds)},
                                        {"pools", std::move(list)}});
}

std::string health_json(const std::vector<pool_snapshot>& unhealthy)
{
    json::array names;
    for (const pool_snapshot& pool : unhealthy)
        names.emplace_back(pool.name);
    return json::serialize(
        json::object{{"healthy", unhealthy.empty()}, {"unhealthy_pools", std::move(names)}});
}

} // namespace spillway::detail
