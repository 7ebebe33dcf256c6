// SPDX-License-Identifier: BSL-1.0

#include "documents.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <chrono>

namespace spillway::detail {
namespace {

namespace json = boost::json;

double in_seconds(duration time)
{
    return std::chrono::duration<double>(time).count();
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

json::object to_json(const pool_snapshot& pool)
{
    const pool_stats& s = pool.stats;
    json::object fields{
        {"name", pool.name},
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
        {"caller_ran", s.caller_ran},
        {"waited", s.waited},
        {"queued_over_bound", s.queued_over_bound},
        {"could_not_refuse", s.could_not_refuse},
        {"overran", s.overran},
        {"io_handlers", s.io_handlers},
        {"longest_running_seconds", in_seconds(s.longest_running)},
        {"event_loop_lag_seconds", in_seconds(s.event_loop_lag)},
        {"queue_wait", to_json(s.queue_wait)},
        {"run_time", to_json(s.run_time)},
        {"by_priority", priorities_of(pool)},
        {"busiest_tenants", tenants_of(pool)},
    };
    if (s.capacity)
        fields["capacity"] = *s.capacity;
    if (s.max_wait)
        fields["max_wait_seconds"] = in_seconds(*s.max_wait);
    return fields;
}

} // namespace

std::string statistics_json(const std::vector<pool_snapshot>& pools)
{
    json::array bounds, list;
    for (const duration bound : histogram::bounds)
        bounds.emplace_back(in_seconds(bound));
    for (const pool_snapshot& pool : pools)
        list.emplace_back(to_json(pool));
    return json::serialize(
        json::object{{"bucket_bounds_seconds", std::move(bounds)}, {"pools", std::move(list)}});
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
