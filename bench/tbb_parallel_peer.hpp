// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "harness.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

namespace bench {

// oneTBB as a peer for parallel_workloads.hpp. The caller is one of its `workers` threads.
class tbb_parallel_peer
{
public:
    explicit tbb_parallel_peer(const settings& s)
        : limit_(tbb::global_control::max_allowed_parallelism, s.workers),
          arena_(static_cast<int>(s.workers))
    {
    }

    tbb::task_group group() const { return {}; }

    template <class Function>
    void inside(Function function)
    {
        arena_.execute(function);
    }

    template <class Function, class Sink>
    void transform(std::size_t n, Function function, Sink sink)
    {
        using enum tbb::filter_mode;
        const auto tokens = static_cast<std::size_t>(arena_.max_concurrency()) * tokens_a_thread;
        std::size_t next = 0;
        const auto source = [&](tbb::flow_control& flow) {
            if (next == n)
                flow.stop();
            return next < n ? next++ : n;
        };
        inside([&] {
            tbb::parallel_pipeline(
                tokens, tbb::make_filter<void, std::size_t>(serial_in_order, source) &
                            tbb::make_filter<std::size_t, std::size_t>(parallel, function) &
                            tbb::make_filter<std::size_t, void>(serial_in_order, sink));
        });
    }

    template <class Function>
    void for_each(std::size_t n, Function function)
    {
        inside([&] { tbb::parallel_for(std::size_t{0}, n, function); });
    }

private:
    static constexpr std::size_t tokens_a_thread = 4;

    tbb::global_control limit_;
    tbb::task_arena arena_;
};

} // namespace bench
