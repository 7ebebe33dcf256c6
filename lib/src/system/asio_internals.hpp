// SPDX-License-Identifier: BSL-1.0
#pragma once

namespace boost::asio {
class io_context;
}

namespace spillway::detail {

/// Reads an `io_context`'s two private counts of work, and never writes them. They are all that
/// Spillway takes from inside Asio.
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

private:
    void* scheduler_;
};

} // namespace spillway::detail
