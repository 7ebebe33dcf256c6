// SPDX-License-Identifier: BSL-1.0
//
// Models of the Vegas and Gradient2 limits of Netflix's concurrency-limits, from their published
// formulas and with their defaults. Vegas is held to the 200 that bounds every other contender.
#pragma once

#include "request.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <random>
#include <utility>

namespace overload {

inline constexpr double first_limit = 20;
inline constexpr double highest_limit = 200;

struct latency_sample
{
    milliseconds latency{};
    double in_flight = 0; // When the request was admitted, itself included.
    bool timed_out = false;
};

// Takes a sample and the limit in force, and returns the next limit.
using limit_model = std::function<double(const latency_sample&, double limit)>;

// Estimates the dependency's queue from the least latency seen, and keeps that queue short.
class vegas
{
public:
    double operator()(const latency_sample& sample, double limit)
    {
        if (++baseline_age_ >= baseline_life_ * limit) {
            baseline_age_ = 0;
            baseline_life_ = draw_life();
            baseline_ = sample.latency;
            return limit;
        }
        if (sample.latency < baseline_) {
            baseline_ = sample.latency;
            return limit;
        }
        return std::clamp(limit + change(sample, limit), 1.0, highest_limit);
    }

private:
    double change(const latency_sample& sample, double limit) const
    {
        const double step = std::max(1.0, std::floor(std::log10(limit)));
        if (sample.timed_out)
            return -step;
        if (sample.in_flight < limit / 2)
            return 0;
        const double queued = std::ceil(limit * (1 - baseline_ / sample.latency));
        if (queued <= step)
            return 6 * step;
        if (queued < 3 * step)
            return step;
        return queued > 6 * step ? -step : 0;
    }

    double draw_life() { return std::uniform_real_distribution(15.0, 30.0)(random_); }

    std::mt19937 random_;
    milliseconds baseline_ = milliseconds::max();
    double baseline_age_ = 0;            // In samples.
    double baseline_life_ = draw_life(); // In samples for each unit of the limit.
};

// Scales the limit by the ratio of a long average of the latency to its latest value.
class gradient2
{
public:
    double operator()(const latency_sample& sample, double limit)
    {
        ++samples_;
        const double weight = samples_ <= warm_up ? 1 / samples_ : 2 / (long_window + 1);
        average_ += weight * (sample.latency - average_);
        const double ratio = average_ / sample.latency;
        if (ratio > 2)
            average_ *= 0.95;
        if (sample.in_flight < limit / 2)
            return limit;
        const double target = limit * std::clamp(tolerance * ratio, 0.5, 1.0) + headroom;
        return std::clamp(std::lerp(limit, target, smoothing), lowest_limit, highest_limit);
    }

private:
    static constexpr double warm_up = 10;
    static constexpr double long_window = 600;
    static constexpr double tolerance = 1.5;
    static constexpr double headroom = 4;
    static constexpr double smoothing = 0.2;
    static constexpr double lowest_limit = 20;

    double samples_ = 0;
    milliseconds average_{};
};

// Gives a model one sample a second, with the mean latency, in place of one for each request.
class windowed
{
public:
    explicit windowed(limit_model model) : model_(std::move(model)) {}

    double operator()(const latency_sample& sample, double limit)
    {
        ++samples_;
        summary_.latency += (sample.latency - summary_.latency) / samples_;
        summary_.in_flight = std::max(summary_.in_flight, sample.in_flight);
        summary_.timed_out = summary_.timed_out || sample.timed_out;

        const auto now = clock::now();
        if (now <= window_end_)
            return limit;
        window_end_ = now + std::chrono::seconds(1);
        const latency_sample summary = std::exchange(summary_, {});
        return std::exchange(samples_, 0) >= fewest_samples ? model_(summary, limit) : limit;
    }

private:
    static constexpr double fewest_samples = 10;

    limit_model model_;
    latency_sample summary_;
    double samples_ = 0;
    clock::time_point window_end_;
};

} // namespace overload
