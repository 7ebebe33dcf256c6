// SPDX-License-Identifier: BSL-1.0

#include "base/spin_habit.hpp"
#include "run/wait_graph.hpp"

#include <spillway/future.hpp>

namespace spillway::detail {

future_base::~future_base()
{
    if (!is_read_ && (exception_ || future_base::may_report_refusal()))
        report(take_failure());
}

bool future_base::may_report_refusal() const noexcept
{
    return refusal_ == errc::expired || refusal_ == errc::deadline_exceeded;
}

void future_base::deliver(job_ptr) noexcept
{
    ready_.set();
}

bool future_base::wait_until(time_point deadline)
{
    if (is_ready())
        return true;
    if (deadline == never)
        run_if_queued_here();
    else if (now() >= deadline)
        return false;

    thread_local constinit spin_habit habit;
    if (is_ready() || (habit.wants_to_spin() && habit.spin([this] { return is_ready(); })))
        return true;
    const wait_edge edge(host(), wait_edge::any_worker, static_cast<job*>(this));
    return ready_.wait_until(deadline);
}

void future_base::check()
{
    is_read_ = true;
    if (exception_)
        context_ = {};
    if (const std::exception_ptr failure = take_failure())
        std::rethrow_exception(failure);
}

} // namespace spillway::detail
