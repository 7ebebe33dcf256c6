// SPDX-License-Identifier: BSL-1.0

#include "run/wait_graph.hpp"

#include "base/process_wide.hpp"
#include "run/core.hpp"

#include <boost/intrusive/list.hpp>

#include <algorithm>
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
    return process_wide<wait_graph>();
}

std::size_t worker_count(const core& state) noexcept
{
    return state.sched.hint().enough_to_stall.load(std::memory_order_relaxed);
}

} // namespace

/// One look through the graph, under its lock. A wait that is met a second time is on a cycle.
class wait_edge::search
{
public:
    explicit search(wait_edge& start) noexcept : start_(start) {}

    bool finds_deadlock() noexcept
    {
        for (wait_edge& edge : edges_)
            edge.verdict_ = verdict::unknown;
        return is_stuck(start_) && came_back_;
    }

private:
    bool is_stuck(wait_edge& edge) noexcept
    {
        if (edge.verdict_ != verdict::unknown) {
            came_back_ |= &edge == &start_;
        } else {
            edge.verdict_ = verdict::stuck;
            if (!depends_on_stuck_workers(edge))
                edge.verdict_ = verdict::will_end;
        }
        return edge.verdict_ == verdict::stuck;
    }

    bool depends_on_stuck_workers(const wait_edge& edge) noexcept
    {
        const auto runner = std::ranges::find_if(
            edges_, [&](const wait_edge& other) { return other.runs(edge.task_); });
        if (runner != edges_.end())
            return is_stuck(*runner);

        std::size_t stuck = 0;
        for (wait_edge& other : edges_)
            stuck += other.from_ == edge.to_ && is_stuck(other) ? 1 : 0;
        return stuck > 0 && (edge.need_ == every_worker || stuck >= worker_count(*edge.to_));
    }

    boost::intrusive::list<wait_edge>& edges_ = all_waits().edges;
    wait_edge& start_;
    bool came_back_ = false;
};

wait_edge::wait_edge(const core& awaited, need who, const void* task) noexcept
    : from_(this_thread.self ? this_thread.self->owner : nullptr),
      to_(&awaited),
      task_(task),
      need_(who)
{
    if (!from_)
        return;
    from_->blocked.fetch_add(1, std::memory_order_relaxed);
    const std::lock_guard lock(all_waits().lock);
    all_waits().edges.push_back(*this);
}

wait_edge::~wait_edge()
{
    if (!from_)
        return;
    from_->blocked.fetch_sub(1, std::memory_order_relaxed);
    const std::lock_guard lock(all_waits().lock);
    all_waits().edges.erase(all_waits().edges.iterator_to(*this));
}

bool wait_edge::runs(const void* task) const noexcept
{
    const awaited_task* running = running_;
    while (running && running->identity != task)
        running = running->outer;
    return running != nullptr;
}

bool wait_edge::closes_cycle() noexcept
{
    if (!from_ || to_->blocked.load(std::memory_order_relaxed) < worker_count(*to_))
        return false;
    const std::lock_guard lock(all_waits().lock);
    return search(*this).finds_deadlock();
}

} // namespace spillway::detail
