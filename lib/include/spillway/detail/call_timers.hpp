// SPDX-License-Identifier: BSL-1.0
#pragma once

// The timer that a token such as `cancel_after` adds to a call.

#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>

#include <atomic>
#include <memory>
#include <utility>

namespace spillway::detail {

/// Counts one call's timers that are waiting. Each shares the call's handler.
struct SPILLWAY_DECL call_timers
{
    bool are_waiting() const noexcept { return waiting.load(std::memory_order_acquire) > 0; }

    /// Waits for timers that have been cancelled to let go of the handler.
    void await_release() const noexcept;

    std::atomic<int> waiting{0};

    /// Where the timers fire. Its thread lives for as long as this pointer does.
    std::shared_ptr<boost::asio::io_context> loop;
};

/// The executor for a call's timers: that of a thread beside `target`, so that they fire when every
/// worker is stuck. They go on working after the pool has gone.
SPILLWAY_DECL boost::asio::any_io_executor timer_executor(core& target,
                                                          std::shared_ptr<call_timers> timers);

/// A handler with its arguments, on its way through its executor.
///
/// If the executor's context destroys it, a timer would keep the handler for longer than that
/// context lives. Calling the handler then does no more than cancel the timer, because the token
/// goes on only when it has heard from both.
template <class Function>
class timed_completion
{
public:
    timed_completion(Function function, std::shared_ptr<call_timers> timers)
        : function_(std::move(function)), timers_(std::move(timers))
    {
    }
    timed_completion(timed_completion&&) = default;

    ~timed_completion()
    {
        if (timers_ && timers_->are_waiting()) {
            function_();
            timers_->await_release();
        }
    }

    void operator()()
    {
        timers_.reset();
        function_();
    }

private:
    Function function_;
    std::shared_ptr<call_timers> timers_;
};

} // namespace spillway::detail
