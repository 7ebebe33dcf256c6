// SPDX-License-Identifier: BSL-1.0

#include "run/share_stats.hpp"

#include "base/timing.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace spillway::detail {
namespace {

void add_priorities(const share_report& shares, pool_stats& s) noexcept
{
    s.by_priority = shares.by_priority;
    s.by_priority[priority::normal].started += s.queue_wait.count();
    add_histogram(s.queue_wait, s.by_priority[priority::normal].queue_wait);
    for (const priority_stats& part : shares.by_priority.values)
        add_histogram(part.queue_wait, s.queue_wait);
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
