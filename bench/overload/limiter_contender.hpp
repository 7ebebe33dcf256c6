// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "contender.hpp"
#include "dependency.hpp"
#include "limit_models.hpp"
#include "pool_contender.hpp"

#include <cstddef>
#include <mutex>
#include <utility>

namespace overload {

// Refuses what is over a model's limit, and gives each other request a thread at once.
class limiter_contender final : public contender
{
public:
    limiter_contender(limit_model model, const dependency& connect)
        : model_(std::move(model)), threads_(thread_for_each_request(), connect)
    {
    }

    void offer(request& asked) override
    {
        std::unique_lock lock(mutex_);
        if (in_flight_ + 1 > limit_)
            return;
        const double in_flight = ++in_flight_;
        lock.unlock();

        threads_.offer(asked, [this, &asked, in_flight, admitted = clock::now()] {
            release({clock::now() - admitted, in_flight, !asked.answered_in_time()});
        });
    }

    std::size_t limit() const override
    {
        const std::lock_guard lock(mutex_);
        return static_cast<std::size_t>(limit_);
    }

private:
    static spillway::options thread_for_each_request()
    {
        return {.name = "db",
                .max_threads = static_cast<std::size_t>(highest_limit),
                .queue = spillway::unbounded(),
                .growth = spillway::growth_order::threads_first};
    }

    void release(const latency_sample& sample)
    {
        const std::lock_guard lock(mutex_);
        --in_flight_;
        limit_ = model_(sample, limit_);
    }

    mutable std::mutex mutex_;
    limit_model model_;
    double limit_ = first_limit;
    double in_flight_ = 0;
    pool_contender threads_; // Last, so that its callbacks end before the rest goes.
};

} // namespace overload
