// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "dependency.hpp"

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace simulation {

/// Random numbers that are the same with every standard library.
class dice
{
public:
    explicit dice(std::uint64_t seed) : engine_(seed) {}

    double between(double low, double high) { return low + (high - low) * unit(); }
    double whole(double low, double high) { return std::floor(between(low, high + 1)); }
    double scale(double low, double high) { return low * std::pow(high / low, unit()); }
    bool chance(double share) { return unit() < share; }
    double exponential() { return -std::log(unit()); }

    /// With a mean of 1.
    double lognormal(double variation)
    {
        const double variance = std::log1p(variation * variation);
        const double radius = std::sqrt(2 * variance * exponential());
        return std::exp(radius * std::cos(2 * std::numbers::pi * unit()) - variance / 2);
    }

private:
    double unit() { return (static_cast<double>(engine_() >> 12) + 0.5) * 0x1p-52; }

    std::mt19937_64 engine_;
};

/// What differs for a part of a run.
struct disturbance
{
    double from = forever;
    double until = forever;
    double speed = 1; ///< Of the dependency.
    double work = 1;  ///< Of a new task.
    double rate = 1;  ///< Of arrivals.
    bool pauses_process = false;
};

/// A pool's callers and its dependency.
struct scenario
{
    contention limits;
    double work = 0.01;      ///< The mean time of a call that is alone.
    double variation = 0.4;  ///< Its deviation as a share of that; 1 makes it exponential.
    double rate = 0;         ///< Of Poisson arrivals.
    std::size_t clients = 0; ///< Each calls again when it has its answer.
    std::size_t batch = 0;   ///< Tasks that come at the start.
    double patience = 0.3;
    bool has_deadlines = true;
    bool honours_stop = true;
    bool first_task_hangs = false;
    double failing = 0;     ///< The share of tasks that throw.
    double thread_cost = 0; ///< Added to a new thread's first task.
    double jitter = 0;      ///< How far the dependency's speed strays, as a share.
    double places = -1;     ///< In the queue; if negative, its bound is 50 ms.
    disturbance change;
    double length = 24;
};

} // namespace simulation
