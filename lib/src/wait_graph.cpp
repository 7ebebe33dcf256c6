// SPDX-License-Identifier: BSL-1.0

#include "wait_graph.hpp"

#include "core.hpp"

#include <boost/intrusive/list.hpp>

#include <mutex>

namespace spillway::detail {
namespace {

struct wait_graph
{
    spin_lock lock;
    boost::intrusive::list<wait_edge> edges;
};

wait_graph& all_waits()
{
    static auto& graph = *new wait_graph; // workers may outlive main
    return graph;
}

} // namespace

wait_edge::wait_edge(const core& awaited) noexcept
    : from_(this_thread.self ? this_thread.self->owner : nullptr), to_(&awaited)
{
    if (!from_)
        return;
    from_->count_blocked(1);
    const std::lock_guard lock(all_waits().lock);
    all_waits().edges.push_back(*this);
}

wait_edge::~wait_edge()
{
    if (!from_)
        return;
    from_->count_blocked(-1);
    const std::lock_guard lock(all_waits().lock);
    all_waits().edges.erase(all_waits().edges.iterator_to(*this));
}

bool wait_edge::closes_cycle() noexcept
{
    if (!from_)
        return false;
    auto& edges = all_waits().edges;
    const std::lock_guard lock(all_waits().lock);
    for (wait_edge& edge : edges)
        edge.reached_ = false;

    const auto leads_back = [&](const auto& recurse, const core* pool) -> bool {
        if (pool == from_)
            return true;
        for (wait_edge& edge : edges) {
            if (edge.from_ == pool && !std::exchange(edge.reached_, true) &&
                recurse(recurse, edge.to_))
                return true;
        }
        return false;
    };
    return leads_back(leads_back, to_);
}

} // namespace spillway::detail
