// SPDX-License-Identifier: BSL-1.0

#include "base/spin_habit.hpp"
#include "calls/late_error.hpp"
#include "run/core.hpp"
#include "run/wait_graph.hpp"

#include <spillway/future.hpp>

#include <boost/asio/error.hpp>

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
    if (!has_met_.test_and_set(std::memory_order_acq_rel))
        return;
    listener_list waiting;
    {
        const std::lock_guard lock(origin().job_context_lock);
        waiting.swap(listeners_);
        has_told_ = true;
    }
    tell_all(waiting, nullptr);
}

void future_base::listen(listener& waiting) noexcept
{
    {
        const std::lock_guard lock(origin().job_context_lock);
        has_met_.test_and_set(std::memory_order_acq_rel);
        if (!is_ready())
            return listeners_.push_back(waiting);
    }
    waiting.on_end(nullptr);
}

void future_base::stop_listening(listener& waiting) noexcept
{
    {
        const std::lock_guard lock(origin().job_context_lock);
        if (has_told_ || !waiting.is_linked())
            return;
        listeners_.erase(listeners_.iterator_to(waiting));
    }
    waiting.on_end(as_exception(boost::asio::error::operation_aborted, origin()));
}

bool future_base::wait_until(time_point deadline)
{
    if (is_ready())
        return true;
    if (deadline != never && now() >= deadline)
        return false;
    require_other_key();
    if (host().is_driven_by_this_thread() && !has_left_pools()) {
        const std::lock_guard no_step(host().manual->turn);
        if (deadline != never)
            return is_ready();
        run_if_queued_here();
        if (!is_ready())
            host().refuse_to_block("a wait for a future");
        return true;
    }
    // Its key's turn, or the end of a pause, may come when every worker is waiting, as this one is.
    while (deadline == never && run_if_queued_here()) {
        const wait_edge edge(host(), wait_edge::any_worker, static_cast<job*>(this));
        ready_.wait_until(now() + std::chrono::milliseconds(2));
    }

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
