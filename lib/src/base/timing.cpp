// SPDX-License-Identifier: BSL-1.0

#include "base/timing.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace spillway {

std::uint64_t histogram::count() const noexcept
{
    return std::accumulate(buckets.begin(), buckets.end(), std::uint64_t{0});
}

duration histogram::quantile(double q) const noexcept
{
    const auto total = static_cast<double>(count());
    if (total == 0)
        return {};
    const double rank = std::clamp(std::ceil(q * total), 1.0, total);
    double seen = 0;
    for (std::size_t i = 0; i < bounds.size(); ++i) {
        seen += static_cast<double>(buckets[i]);
        if (seen >= rank)
            return bounds[i];
    }
    return duration::max();
}

namespace detail {
namespace {

constexpr unsigned longest_stride = 128;

// Doubles the stride while its tasks take well under the first bucket, and otherwise cuts it.
unsigned next_stride(unsigned stride, duration each) noexcept
{
    const auto fitting = histogram::bounds[0] * 3 / 4 / std::max(each, duration(1));
    return static_cast<unsigned>(
        std::clamp<duration::rep>(fitting, 1, std::min(2 * stride, longest_stride)));
}

std::size_t bucket_of(duration each) noexcept
{
    const auto& bounds = histogram::bounds;
    return static_cast<std::size_t>(
        std::ranges::find_if(bounds, [each](duration bound) { return each <= bound; }) -
        bounds.begin());
}

} // namespace

void add_sample(histogram& times, duration each, std::uint64_t count) noexcept
{
    times.buckets[bucket_of(each)] += count;
    times.sum += std::chrono::duration<double>(each) * static_cast<double>(count);
}

void add_histogram(const histogram& part, histogram& whole) noexcept
{
    whole.sum += part.sum;
    std::ranges::transform(whole.buckets, part.buckets, whole.buckets.begin(), std::plus());
}

void shared_histogram::add(duration each, std::uint64_t count) noexcept
{
    buckets_[bucket_of(each)].fetch_add(count, std::memory_order_relaxed);
    seconds_.fetch_add(std::chrono::duration<double>(each).count() * static_cast<double>(count),
                       std::memory_order_relaxed);
}

void shared_histogram::add_to(histogram& total) const noexcept
{
    for (std::size_t i = 0; i < buckets_.size(); ++i)
        total.buckets[i] += buckets_[i].load(std::memory_order_relaxed);
    total.sum += std::chrono::duration<double>(seconds_.load(std::memory_order_relaxed));
}

wait_sample wait_sampler::take() noexcept
{
    const wait_sample sample{clock_.now(), std::exchange(untimed_, 0)};
    const duration each =
        (sample.queued_at - std::exchange(last_, sample.queued_at)) / sample.weight;
    stride_ = times_all_ ? 1 : static_cast<std::uint16_t>(next_stride(stride_, each));
    return sample;
}

void run_timer::begin_batch(time_point at) noexcept
{
    running_ = true;
    began_ = at;
    tick_ = coarse_tick();
    busy_since_.store(at, std::memory_order_relaxed);
}

void run_timer::record(shared_histogram& times) noexcept
{
    const time_point ended = now();
    const duration took = ended - began_;
    const unsigned tasks = std::exchange(tasks_, 0);
    const duration average = took / tasks;
    if (tasks == 1 || took <= histogram::bounds[0]) {
        times.add(average, tasks);
    } else {
        const duration usual = std::min(typical_, average);
        times.add(usual, tasks - 1);
        times.add(took - usual * (tasks - 1), 1);
    }
    display_.meter().flush(ended);
    typical_ = average;
    stride_ = next_stride(stride_, average);
    begin_batch(ended);
}

void run_timer::pause_late(shared_histogram& times) noexcept
{
    if (tasks_ > 0)
        times.add(typical_, std::exchange(tasks_, 0));
    pause(times);
}

void run_timer::pause(shared_histogram& times) noexcept
{
    if (tasks_ > 0)
        record(times);
    running_ = false;
    display_.stop();
    busy_since_.store(never, std::memory_order_relaxed);
}

} // namespace detail
} // namespace spillway
