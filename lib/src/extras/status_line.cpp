// SPDX-License-Identifier: BSL-1.0

#include "extras/stats_reading.hpp"

#include <spillway/detail/text.hpp>
#include <spillway/monitor.hpp>

#include <algorithm>

namespace spillway {
namespace {

std::string p99_text(const char* what, const histogram& earlier, histogram times)
{
    std::ranges::transform(earlier.buckets, times.buckets, times.buckets.begin(), detail::increase);
    if (times.count() == 0)
        return {};
    const duration bound = times.quantile(0.99);
    return std::string(", p99 ") + what + (bound == duration::max() ? " > " : " <= ") +
           detail::rounded_text(std::min(bound, histogram::bounds.back()));
}

std::string threads_text(const pool_stats& stats)
{
    using std::to_string;
    return "threads " + to_string(stats.threads) + '/' + to_string(stats.max_threads) +
           (detail::has_lower_limit(stats) ? " (limit " + to_string(stats.thread_limit) + ')'
                                           : "") +
           (stats.reserved_threads > 0 ? " (" + to_string(stats.reserved_threads) + " reserved)"
                                       : "");
}

} // namespace

std::string status_line(std::string_view pool_name, const pool_stats& stats,
                        const pool_stats& earlier)
{
    using std::to_string;
    const auto more = [](std::uint64_t before, std::uint64_t after) {
        return '+' + to_string(detail::increase(before, after));
    };
    std::string line =
        detail::pool_label(pool_name) + ": " + threads_text(stats) + ", active " +
        to_string(stats.active) + ", " + detail::queue_text(stats) + ", waiting " +
        to_string(stats.waiting) + ", completed " + more(earlier.completed, stats.completed) +
        ", failed " + more(earlier.failed, stats.failed) + ", refused " +
        more(detail::refusals_in(earlier), detail::refusals_in(stats)) + ", caller ran " +
        more(earlier.caller_ran, stats.caller_ran) +
        (stats.io_handlers > 0 ? ", I/O handlers " + more(earlier.io_handlers, stats.io_handlers)
                               : "") +
        (stats.overran > 0 ? ", overran " + more(earlier.overran, stats.overran) : "") +
        p99_text("wait", earlier.queue_wait, stats.queue_wait) +
        p99_text("permit wait", earlier.permit_wait, stats.permit_wait) +
        p99_text("run", earlier.run_time, stats.run_time);
    if (stats.paused)
        line += ", paused";
    if (stats.closed)
        line += stats.stopped ? ", stopped" : ", closed";
    return line;
}

} // namespace spillway
