// SPDX-License-Identifier: BSL-1.0

#include "sample.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace spillway::detail {
namespace {

using float_seconds = std::chrono::duration<float>;

// Workers publish their counts without a lock, so one may seem to step back for a moment.
std::uint64_t gain(std::uint64_t before, std::uint64_t after) noexcept
{
    return after - std::min(before, after);
}

histogram gain(const histogram& before, const histogram& after) noexcept
{
    histogram added;
    for (std::size_t i = 0; i < added.buckets.size(); ++i)
        added.buckets[i] = gain(before.buckets[i], after.buckets[i]);
    added.sum = after.sum - std::min(before.sum, after.sum);
    return added;
}

template <class Weight>
float blend(float first, Weight first_weight, float second, Weight second_weight) noexcept
{
    if (first_weight == 0 || second_weight == 0)
        return first_weight == 0 ? second : first;
    return std::lerp(first, second,
                     static_cast<float>(second_weight) /
                         static_cast<float>(first_weight + second_weight));
}

} // namespace

std::uint64_t refused_in(const pool_stats& stats) noexcept
{
    std::uint64_t tasks = 0;
    for (const priority rank : priorities)
        tasks += stats.by_priority[rank].refused;
    return tasks;
}

sample sample_between(const pool_stats& before, moment start, const pool_stats& now, moment end)
{
    sample made{.end = end, .length = end - start};
    made.figures.fill(std::numeric_limits<float>::quiet_NaN());
    const auto set = [&](sample::field which, auto value) {
        made.figures[which] = static_cast<float>(value);
    };
    set(sample::threads, now.threads);
    set(sample::active, now.active);
    set(sample::limit, now.thread_limit);
    set(sample::max_threads, now.max_threads);
    set(sample::queued, now.queued);
    set(sample::waiting, now.waiting);
    if (now.capacity)
        set(sample::capacity, *now.capacity);
    if (now.max_wait)
        set(sample::max_wait, float_seconds(*now.max_wait).count());
    if (end == start)
        return made;

    const auto rate = [&](auto... counters) {
        return static_cast<float>(gain((std::invoke(counters, before) + ...),
                                       (std::invoke(counters, now) + ...))) /
               float_seconds(made.length).count();
    };
    set(sample::ran, rate(&pool_stats::completed, &pool_stats::failed, &pool_stats::interrupted));
    set(sample::refused, rate(&refused_in));
    set(sample::overran, rate(&pool_stats::overran));
    set(sample::spilled, rate(&pool_stats::spilled));
    set(sample::caller_ran, rate(&pool_stats::caller_ran));
    set(sample::io_handlers, rate(&pool_stats::io_handlers));

    const histogram waits = gain(before.queue_wait, now.queue_wait);
    made.timed_waits = waits.count();
    if (made.timed_waits > 0) {
        set(sample::mean_wait, waits.sum.count() / static_cast<double>(made.timed_waits));
        set(sample::p99_bucket, std::ranges::lower_bound(histogram::bounds, waits.quantile(0.99)) -
                                    histogram::bounds.begin());
    }
    return made;
}

void extend(sample& earlier, const sample& later) noexcept
{
    auto& figures = earlier.figures;
    for (std::size_t i = 0; i < sample::ran; ++i)
        figures[i] = std::fmax(figures[i], later.figures[i]);
    for (std::size_t i = sample::ran; i < sample::mean_wait; ++i)
        figures[i] =
            blend(figures[i], earlier.length.count(), later.figures[i], later.length.count());
    figures[sample::mean_wait] = blend(figures[sample::mean_wait], earlier.timed_waits,
                                       later.figures[sample::mean_wait], later.timed_waits);
    earlier.end = later.end;
    earlier.length += later.length;
    earlier.timed_waits += later.timed_waits;
}

} // namespace spillway::detail
