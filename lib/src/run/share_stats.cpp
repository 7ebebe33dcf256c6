// SPDX-License-Identifier: BSL-1.0

#include "run/share_stats.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace spillway::detail {
namespace {

// The two were not read at one moment.
template <class T>
void take_from(T& whole, T part) noexcept
{
    whole -= std::min(whole, part);
}

// What is not counted under another priority is normal, so the usual task need count nothing.
void add_priorities(const share_report& shares, pool_stats& s) noexcept
{
    s.by_priority = shares.by_priority;
    priority_stats& normal = s.by_priority[priority::normal];
    normal.refused = s.rejected + s.dropped + s.expired;
    normal.queue_wait = s.queue_wait;
    for (const priority rank : {priority::low, priority::high, priority::critical}) {
        const priority_stats& other = s.by_priority[rank];
        take_from(normal.refused, other.refused);
        take_from(normal.queue_wait.sum, other.queue_wait.sum);
        for (std::size_t i = 0; i < other.queue_wait.buckets.size(); ++i)
            take_from(normal.queue_wait.buckets[i], other.queue_wait.buckets[i]);
    }
}

void add_tenants(const share_report& shares, std::vector<tenant_stats>& tenants)
{
    for (const flow_figures& part : shares.tenants) {
        auto whole = std::ranges::find(tenants, part.name->text, &tenant_stats::name);
        if (whole == tenants.end())
            whole = tenants.insert(whole, {.name = part.name->text});
        whole->queued += part.queued;
        whole->running += part.running;
        whole->submitted += part.submitted;
        whole->refused += part.refused;
        whole->worker_time += part.worker_time;
        whole->queue_wait_sum += part.wait_sum;
        whole->queue_wait_count += part.waits;
    }
    std::ranges::sort(tenants, std::greater(), [](const tenant_stats& each) {
        return std::pair(each.queued + each.running, each.submitted);
    });
    tenants.resize(std::min(tenants.size(), pool_stats::most_tenants));
}

} // namespace

void add_shares(const share_report& shares, pool_stats& s)
{
    add_priorities(shares, s);
    add_tenants(shares, s.busiest_tenants);
}

} // namespace spillway::detail
