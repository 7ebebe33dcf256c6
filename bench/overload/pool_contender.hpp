// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "contender.hpp"
#include "dependency.hpp"

#include <spillway/async.hpp>
#include <spillway/pool.hpp>
#include <spillway/worker_local.hpp>

#include <chrono>
#include <cstddef>
#include <exception>
#include <stop_token>
#include <utility>

namespace overload {

// The one setting that meets every scenario.
inline spillway::options adaptive_pool()
{
    using namespace std::chrono_literals;
    return {.name = "db",
            .max_threads = 200,
            .queue = spillway::bounded(50ms, spillway::reject),
            .growth = spillway::growth_order::adaptive};
}

inline spillway::options fixed_pool(std::size_t threads, std::size_t queue)
{
    return {.name = "db",
            .core_threads = threads,
            .queue = spillway::bounded(queue, spillway::reject),
            .prestart = true};
}

// A Spillway pool with a connection for each worker, and a deadline for each task.
class pool_contender final : public contender
{
public:
    pool_contender(spillway::options options, const dependency& connect)
        : pool_(std::move(options)), connections_(pool_, connect)
    {
    }

    ~pool_contender() override { pool_.join(); }

    void offer(request& asked) override
    {
        offer(asked, [] {});
    }

    template <class Callback>
    void offer(request& asked, Callback when_ended)
    {
        pool_.async_offer(
            {spillway::deadline(asked.deadline)},
            [this, &asked](std::stop_token stop) {
                asked.started = true;
                return connections_.get()(asked.cost, stop);
            },
            [&asked, when_ended](std::exception_ptr failure, boost::system::result<bool> served) {
                if (failure)
                    end_program(failure);
                if (served && *served)
                    asked.answered_at = clock::now();
                when_ended();
            });
    }

    std::size_t limit() const override { return pool_.stats().thread_limit; }

private:
    // A broken dependency must fail the run, and not pass for a low goodput.
    static void end_program(const std::exception_ptr& failure) noexcept
    {
        std::rethrow_exception(failure);
    }

    spillway::pool pool_;
    spillway::worker_local<connection> connections_;
};

} // namespace overload
