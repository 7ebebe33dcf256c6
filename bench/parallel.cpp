// SPDX-License-Identifier: BSL-1.0
//
// Spillway as a peer for parallel_workloads.hpp.
#include "backlog.hpp"
#include "parallel_workloads.hpp"
#include "spillway_peer.hpp"

#include <spillway/algorithm.hpp>
#include <spillway/task_group.hpp>

#include <ranges>

namespace bench {
namespace {

struct spillway_parallel_peer
{
    spillway::pool& pool;

    spillway::task_group group() const { return spillway::task_group(pool); }

    template <class Function>
    void inside(Function function) const
    {
        pool.submit(std::move(function)).get();
    }

    template <class Function, class Sink>
    void transform(std::size_t n, Function function, Sink sink) const
    {
        spillway::transform(pool, std::views::iota(std::size_t{0}, n), function, sink);
    }

    template <class Function>
    void for_each(std::size_t n, Function function) const
    {
        spillway::for_each(pool, std::views::iota(std::size_t{0}, n), function);
    }
};

void group_backlog(const settings& s, spillway_peer& peer)
{
    spillway::task_group group(*peer.pool);
    const auto fill = [&] {
        for (std::size_t i = 0; i < s.items; ++i)
            group.run(empty_task<>{});
    };
    pile_up(s, peer, fill, [&] {
        group.wait();
        tally::wait_for(s.items);
    });
}

} // namespace

bool run_parallel(const settings& s, spillway_peer& peer)
{
    if (s.workload == "group_backlog") {
        group_backlog(s, peer);
        return true;
    }
    return run_parallel_workload(s, [&] { return spillway_parallel_peer{*peer.pool}; });
}

} // namespace bench
