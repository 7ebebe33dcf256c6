// SPDX-License-Identifier: BSL-1.0

#include "state/run_forecast.hpp"

#include <boost/container/static_vector.hpp>

#include <algorithm>

namespace spillway::detail {

// Taken as they are, runs that start too late and are stopped would shorten the forecast, so that
// ever more would start too late.
void run_forecast::note_run(time_point end, duration took, bool was_cut_short) noexcept
{
    runs_[seen_++ % memory] = {end, was_cut_short ? std::max(took * 3 / 2, needed_) : took};
    last_test_ = end;
}

void run_forecast::review() noexcept
{
    constexpr std::size_t fewest_runs = 5;
    constexpr duration horizon = std::chrono::seconds(1);
    if (seen_ < fewest_runs)
        return;

    boost::container::static_vector<duration, memory> times;
    const time_point newest = runs_[(seen_ - 1) % memory].end;
    for (std::size_t age = 0; age < std::min(seen_, memory); ++age) {
        const run& earlier = runs_[(seen_ - 1 - age) % memory];
        if (age < fewest_runs || newest - earlier.end < horizon)
            times.push_back(earlier.took);
    }
    std::sort(times.begin(), times.end());
    // Nearly the longest, since under overload tasks start with little more than this. But a few
    // dear tasks must not keep the cheap ones out.
    needed_ = std::min(times[times.size() - 2], 2 * times[times.size() / 2]);
}

bool run_forecast::takes_trial(time_point time) noexcept
{
    using namespace std::chrono_literals;
    if (time - last_test_ < std::clamp<duration>(2 * needed_, 10ms, 1s))
        return false;
    last_test_ = time;
    return true;
}

} // namespace spillway::detail
