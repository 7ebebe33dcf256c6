// SPDX-License-Identifier: BSL-1.0

#include "run/guest_book.hpp"

#include "base/thread_state.hpp"
#include "base/timing.hpp"
#include "run/core.hpp"

#include <utility>

namespace spillway::detail {

namespace {

// After a tiny task, so many are timed by the coarse clock. That still sees a slow one, and its
// errors cancel out in the sum.
constexpr unsigned coarse_runs = 31;
constexpr duration tiny = std::chrono::microseconds(2);
thread_local constinit unsigned coarse_runs_left = 0;

time_point coarse_now() noexcept
{
    return time_point(std::chrono::nanoseconds(coarse_tick()));
}

label_meter::clock clock_for(const core& host) noexcept
{
    if (host.form.is_manual)
        return manual_now;
    return coarse_runs_left > 0 ? coarse_now : now;
}

} // namespace

guest_book::guest::guest(core& host, bool is_on_caller) noexcept
    : read_(clock_for(host)),
      is_on_caller_(is_on_caller),
      display_(host.labels, read_),
      outer_(std::exchange(this_thread.display, &display_)),
      page_(host.guests.pages_[static_cast<std::size_t>(platform::id_of_this_thread()) %
                               host.guests.pages_.size()])
{
    display_.name_thread();
    const std::lock_guard lock(page_.lock);
    page_.guests.push_back(*this);
}

guest_book::guest::~guest()
{
    const time_point end = read_();
    display_.meter().flush(end);
    this_thread.display = outer_;
    if (outer_)
        outer_->meter().leave_out(display_.meter(), end - since_);

    if (end - since_ > tiny)
        coarse_runs_left = 0;
    else
        coarse_runs_left = coarse_runs_left > 0 ? coarse_runs_left - 1 : coarse_runs;

    const std::lock_guard lock(page_.lock);
    page_.guests.erase(page_.guests.iterator_to(*this));
    if (is_on_caller_)
        add_sample(page_.run_time, end - since_);
}

histogram guest_book::caller_run_time() noexcept
{
    histogram total;
    for (page& each : pages_) {
        const std::lock_guard lock(each.lock);
        add_histogram(each.run_time, total);
    }
    return total;
}

} // namespace spillway::detail
