// SPDX-License-Identifier: BSL-1.0
//
// Spillway as a peer for parallel_workloads.hpp.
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

} // namespace

bool run_parallel(const settings& s, spillway_peer& peer)
{
    return run_parallel_workload(s, [&] { return spillway_parallel_peer{*peer.pool}; });
}

} // namespace bench
