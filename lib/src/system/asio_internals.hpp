// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/asio/io_context.hpp>

// All that Spillway takes from inside Asio.

namespace spillway::detail {

using asio_scheduler = boost::asio::detail::io_context_impl;

/// An `io_context`'s two private counts of work.
class asio_work_counts
{
public:
    explicit asio_work_counts(boost::asio::io_context& io);

    /// How many operations, handlers and work guards keep it running. The public interface tells
    /// that this is zero only by stopping, and the `restart()` that must follow would undo a
    /// `stop()` that the user made in between.
    long shared() const noexcept;

    /// How many handlers the one that this thread is running has deferred. No other thread can run
    /// those until it returns, and the public interface does not show them at all. Call it inside a
    /// handler; the count lives as long as that runs.
    const long& deferred_here() const noexcept;

    /// The executor's `on_work_started` and `on_work_finished`, which `BOOST_ASIO_NO_TS_EXECUTORS`
    /// removes. A work guard will not do where no one object owns the unit of work.
    void add() const noexcept { scheduler_->work_started(); }
    void remove() const noexcept { scheduler_->work_finished(); }

private:
    asio_scheduler* scheduler_;
};

/// An `io_context` keeps what leaves a `dispatch` until the handler around it returns, and loses
/// all but one exception. This lets a handler that runs many tasks hear of each.
class kept_exceptions
{
public:
    void rethrow() const
    {
        if (thread_)
            thread_->rethrow_pending_exception();
    }

private:
    boost::asio::detail::thread_info_base* thread_ =
        boost::asio::detail::thread_context::top_of_thread_call_stack();
};

} // namespace spillway::detail
