// SPDX-License-Identifier: BSL-1.0

#include <spillway/prometheus.hpp>

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <functional>
#include <limits>
#include <map>
#include <string_view>
#include <utility>

namespace spillway {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

constexpr double no_limit = std::numeric_limits<double>::infinity();

template <class Rep, class Period>
double sample_value(std::chrono::duration<Rep, Period> time)
{
    return std::chrono::duration<double>(time).count();
}

template <class Number>
double sample_value(Number number)
{
    return static_cast<double>(number);
}

double capacity_of(const pool_stats& s)
{
    return s.capacity ? sample_value(*s.capacity) : no_limit;
}

double max_wait_of(const pool_stats& s)
{
    return s.max_wait ? sample_value(*s.max_wait) : no_limit;
}

ClientMetric::Histogram cumulative(const histogram& times)
{
    ClientMetric::Histogram out;
    out.sample_sum = times.sum.count();
    out.bucket.reserve(times.buckets.size());
    for (std::size_t i = 0; i < times.buckets.size(); ++i) {
        out.sample_count += times.buckets[i];
        const bool is_last = i == histogram::bounds.size();
        out.bucket.push_back(
            {out.sample_count, is_last ? no_limit : sample_value(histogram::bounds[i])});
    }
    return out;
}

// Micrometer times a task wherever it runs.
histogram run_time_anywhere(const pool_stats& s)
{
    histogram all = s.run_time;
    std::ranges::transform(all.buckets, s.caller_run_time.buckets, all.buckets.begin(),
                           std::plus());
    all.sum += s.caller_run_time.sum;
    return all;
}

// Not by the count of `caller_run_time`: a task that runs inside `future::get` was queued first.
histogram wait_anywhere(const pool_stats& s)
{
    histogram all = s.queue_wait;
    all.buckets.front() += s.caller_ran;
    return all;
}

// A running task may have any label. Only those that the pool counts get a series.
std::map<std::string_view, duration> longest_running_by_label(const pool_stats& s)
{
    std::map<std::string_view, duration> ages;
    for (const task_summary& task : s.oldest_tasks) {
        const bool is_counted = task.label.empty() ||
                                std::ranges::count(s.by_label, task.label, &label_stats::name) > 0;
        ages.try_emplace(is_counted ? task.label : label_stats::others, task.age);
    }
    return ages;
}

// Builds families that have a series for each pool. `read` takes a pool_stats, or is a member.
class family_list
{
public:
    template <class Read>
    void gauge(const char* name, Read read, const char* help)
    {
        start(name, help, MetricType::Gauge);
        for (const pool_snapshot& pool : pools_)
            add_series(pool).gauge.value = sample_value(std::invoke(read, pool.stats));
    }

    template <class Read>
    void counter(const char* name, Read read, const char* help)
    {
        start(name, help, MetricType::Counter);
        for (const pool_snapshot& pool : pools_)
            add_series(pool).counter.value = sample_value(std::invoke(read, pool.stats));
    }

    void outcomes(const char* name, const char* help)
    {
        static constexpr std::pair<const char*, std::uint64_t pool_stats::*> ways[] = {
            {"completed", &pool_stats::completed}, {"failed", &pool_stats::failed},
            {"rejected", &pool_stats::rejected},   {"dropped", &pool_stats::dropped},
            {"expired", &pool_stats::expired},     {"cancelled", &pool_stats::cancelled},
            {"spilled", &pool_stats::spilled},     {"abandoned", &pool_stats::abandoned},
        };
        start(name, help, MetricType::Counter);
        for (const pool_snapshot& pool : pools_) {
            for (const auto& [way, count] : ways)
                add_part(pool, {"outcome", way}, pool.stats.*count);
        }
    }

    template <class Read>
    void timer(const char* name, Read read, const char* help)
    {
        start(name, help, MetricType::Histogram);
        for (const pool_snapshot& pool : pools_)
            add_series(pool).histogram = cumulative(std::invoke(read, pool.stats));
    }

    /// For what most pools never do, as a histogram is 24 series.
    void rare_timer(const char* name, histogram pool_stats::* read, const char* help)
    {
        timer(name, read, help);
        std::erase_if(families_.back().metric, [](const ClientMetric& series) {
            return series.histogram.sample_count == 0;
        });
    }

    /// `read` takes a priority_stats. An empty histogram is left out, as it is 24 series.
    template <class Read>
    void by_priority(const char* name, MetricType type, Read read, const char* help)
    {
        start(name, help, type);
        for (const pool_snapshot& pool : pools_) {
            if (!pool.uses_priorities())
                continue;
            for (const priority rank : priorities) {
                const priority_stats& part = pool.stats.by_priority[rank];
                if (type != MetricType::Histogram || part.queue_wait.count() > 0)
                    add_part(pool, {"priority", to_string(rank)}, std::invoke(read, part));
            }
        }
    }

    /// `read` takes a tenant_stats.
    template <class Read>
    void by_tenant(const char* name, MetricType type, Read read, const char* help)
    {
        start(name, help, type);
        for (const pool_snapshot& pool : pools_) {
            for (const tenant_stats& part : pool.stats.busiest_tenants)
                add_part(pool, {"tenant", part.name}, std::invoke(read, part));
        }
    }

    /// `read` takes a label_stats.
    template <class Read>
    void counter_by_label(const char* name, Read read, const char* help)
    {
        start(name, help, MetricType::Counter);
        for (const pool_snapshot& pool : pools_) {
            for (const label_stats& part : pool.stats.by_label)
                add_part(pool, {"label", part.name}, std::invoke(read, part));
        }
    }

    void ages_by_label(const char* name, const char* help)
    {
        start(name, help, MetricType::Gauge);
        for (const pool_snapshot& pool : pools_) {
            for (const auto& [label, age] : longest_running_by_label(pool.stats))
                add_part(pool, {"label", std::string(label)}, age);
        }
    }

    std::vector<MetricFamily> take()
    {
        std::erase_if(families_, [](const MetricFamily& family) { return family.metric.empty(); });
        return std::move(families_);
    }

private:
    void start(const char* name, const char* help, MetricType type)
    {
        families_.push_back({name, help, type, {}});
        families_.back().metric.reserve(pools_.size());
    }

    ClientMetric& add_series(const pool_snapshot& pool)
    {
        ClientMetric& series = families_.back().metric.emplace_back();
        series.label.push_back({"name", pool.name});
        return series;
    }

    template <class Value>
    void add_part(const pool_snapshot& pool, ClientMetric::Label part, const Value& value)
    {
        ClientMetric& series = add_series(pool);
        series.label.push_back(std::move(part));
        if constexpr (std::same_as<Value, histogram>)
            series.histogram = cumulative(value);
        else if constexpr (std::same_as<Value, ClientMetric::Summary>)
            series.summary = value;
        else if (families_.back().type == MetricType::Counter)
            series.counter.value = sample_value(value);
        else
            series.gauge.value = sample_value(value);
    }

    std::vector<pool_snapshot> pools_ = snapshot_pools();
    std::vector<MetricFamily> families_;
};

// What Micrometer publishes for a ThreadPoolExecutor, with the meanings that it has there.
void add_micrometer_metrics(family_list& list)
{
    using s = pool_stats;
    list.gauge("executor_active_threads", &s::active, "Threads that are running a task.");
    list.gauge("executor_queued_tasks", &s::queued, "Admitted tasks that have no thread yet.");
    list.gauge(
        "executor_queue_remaining_tasks",
        [](const s& now) { return capacity_of(now) - sample_value(now.queued - now.over_bound); },
        "Free places in the queue; +Inf if it is unbounded.");
    list.counter("executor_completed_tasks_total", &s::workers_ran,
                 "Tasks that workers ran, however they ended.");
    list.gauge("executor_pool_size_threads", &s::threads, "Threads in the pool.");
    list.gauge("executor_pool_core_threads", &s::core_threads, "Threads that stay when idle.");
    list.gauge("executor_pool_max_threads", &s::max_threads, "The limit on threads.");
    list.timer("executor_seconds", run_time_anywhere, "How long tasks ran, on workers or callers.");
    list.timer("executor_idle_seconds", wait_anywhere, "How long tasks waited in the queue.");
}

void add_spillway_metrics(family_list& list)
{
    using s = pool_stats;
    list.counter("spillway_submitted_tasks_total", &s::submitted,
                 "Tasks offered, whether or not they were admitted.");
    list.outcomes("spillway_ended_tasks_total", "Tasks by the one way in which each ended.");
    list.counter("spillway_caller_ran_tasks_total", &s::caller_ran,
                 "Tasks that ran on their caller because the pool was full.");
    list.counter("spillway_waited_calls_total", &s::waited, "Calls that had to wait for room.");
    list.counter("spillway_over_bound_tasks_total", &s::queued_over_bound,
                 "Tasks that were queued although the pool was full.");
    list.counter("spillway_could_not_refuse_tasks_total", &s::could_not_refuse,
                 "Handlers that met a refusing policy, and cannot be refused.");
    list.counter("spillway_overran_tasks_total", &s::overran,
                 "Tasks that were still running at their deadline.");
    list.counter("spillway_interrupted_tasks_total", &s::interrupted,
                 "The expired and cancelled tasks that had started.");
    list.counter("spillway_io_handlers_total", &s::io_handlers,
                 "Handlers run by the reactor, which are no tasks.");
    list.counter("spillway_failed_io_handlers_total", &s::io_handlers_failed,
                 "I/O handlers that threw.");
    list.rare_timer("spillway_permit_wait_seconds", &s::permit_wait,
                    "How long the calls that had to wait for a permit did.");
    list.counter("spillway_started_threads_total", &s::threads_started, "Threads started.");
    list.counter("spillway_retired_threads_total", &s::threads_retired, "Threads retired.");
    list.counter("spillway_thread_start_failures_total", &s::thread_start_failures,
                 "Threads that could not be started.");

    list.gauge("spillway_thread_limit", &s::thread_limit,
               "The limit that adaptive growth has chosen; otherwise the most threads.");
    list.gauge("spillway_reserved_threads", &s::reserved_threads,
               "How many of the most threads run only tasks of high priority and above.");
    list.gauge("spillway_peak_threads", &s::peak_threads, "The most threads so far.");
    list.gauge("spillway_blocked_threads", &s::blocked,
               "Active threads that wait for a future or for room in a pool.");
    list.gauge(
        "spillway_queue_capacity_tasks", capacity_of,
        "The limit on queued tasks, which moves under a bound in time; +Inf if there is none.");
    list.gauge("spillway_queue_max_wait_seconds", max_wait_of,
               "The queue's bound in time; +Inf if there is none.");
    list.gauge("spillway_queue_peak_tasks", &s::peak_queued, "The most queued tasks so far.");
    list.gauge("spillway_queue_excess_tasks", &s::over_bound, "Queued tasks above the capacity.");
    list.gauge("spillway_waiting_calls", &s::waiting, "Threads and coroutines that wait for room.");
    list.gauge("spillway_caller_running_tasks", &s::running_on_callers,
               "Tasks that are running on their caller.");
    list.gauge("spillway_held_permits", &s::permits_held, "Permits in use.");
    list.gauge("spillway_permit_waiting_calls", &s::waiting_for_permit,
               "Calls that wait for a permit.");
    list.gauge("spillway_pending_refusals", &s::pending_refusals,
               "Refused calls whose callbacks wait for their turn.");
    list.gauge("spillway_longest_running_seconds", &s::longest_running,
               "How long the oldest running task has run.");
    list.gauge("spillway_event_loop_lag_seconds", &s::event_loop_lag,
               "How long a ready I/O handler has lately had to wait.");
    list.gauge("spillway_paused", &s::paused, "1 if the pool holds its queue.");
    list.gauge("spillway_closed", &s::closed, "1 if the pool takes no new work.");
}

void add_priority_metrics(family_list& list)
{
    using p = priority_stats;
    list.by_priority("spillway_priority_queued_tasks", MetricType::Gauge, &p::queued,
                     "Tasks that have not started, with those that wait for room.");
    list.by_priority("spillway_priority_started_tasks_total", MetricType::Counter, &p::started,
                     "Timed waits that ended with a worker taking the task.");
    list.by_priority("spillway_priority_refused_tasks_total", MetricType::Counter, &p::refused,
                     "Tasks that were rejected, dropped or expired.");
    list.by_priority("spillway_priority_wait_seconds", MetricType::Histogram, &p::queue_wait,
                     "How long tasks waited in the queue.");
}

void add_label_metrics(family_list& list)
{
    using l = label_stats;
    list.counter_by_label("spillway_label_started_tasks_total", &l::started,
                          "A label's tasks that started.");
    list.counter_by_label("spillway_label_failed_tasks_total", &l::failed,
                          "A label's tasks that threw.");
    list.counter_by_label("spillway_label_interrupted_tasks_total", &l::interrupted,
                          "A label's tasks that a deadline or a cancellation stopped.");
    list.counter_by_label("spillway_label_refused_tasks_total", &l::refused,
                          "A label's tasks that were rejected, dropped or expired unstarted.");
    list.counter_by_label("spillway_label_worker_seconds_total", &l::worker_time,
                          "The time that a label's tasks took, counted as each ends.");
    list.ages_by_label("spillway_label_longest_running_seconds",
                       "How long a label's oldest task has run, if it is among the pool's oldest.");
}

void add_tenant_metrics(family_list& list)
{
    using t = tenant_stats;
    list.by_tenant("spillway_tenant_queued_tasks", MetricType::Gauge, &t::queued,
                   "A busy tenant's tasks that have not started.");
    list.by_tenant("spillway_tenant_running_tasks", MetricType::Gauge, &t::running,
                   "A busy tenant's tasks that are running.");
    list.by_tenant("spillway_tenant_submitted_tasks_total", MetricType::Counter, &t::submitted,
                   "Tasks that a busy tenant offered.");
    list.by_tenant("spillway_tenant_refused_tasks_total", MetricType::Counter, &t::refused,
                   "A busy tenant's tasks that were rejected, dropped or expired.");
    list.by_tenant("spillway_tenant_worker_seconds_total", MetricType::Counter, &t::worker_time,
                   "The workers' time that a busy tenant's tasks took.");
    list.by_tenant(
        "spillway_tenant_wait_seconds", MetricType::Summary,
        [](const t& part) {
            return ClientMetric::Summary{part.queue_wait_count, part.queue_wait_sum.count(), {}};
        },
        "How long a busy tenant's tasks waited in the queue.");
}

} // namespace

std::vector<MetricFamily> pool_collector::Collect() const
{
    family_list list;
    add_micrometer_metrics(list);
    add_spillway_metrics(list);
    add_priority_metrics(list);
    add_label_metrics(list);
    add_tenant_metrics(list);
    return list.take();
}

std::string prometheus_text()
{
    return prometheus::TextSerializer().Serialize(pool_collector().Collect());
}

} // namespace spillway
