// SPDX-License-Identifier: BSL-1.0
#pragma once

namespace boost::asio {
class io_context;
}

namespace spillway::detail {

/// Reads how many operations, handlers and work guards keep an `io_context` running.
///
/// This is the one thing that Spillway takes from inside Asio. The public interface tells that the
/// count is zero only by stopping, and the `restart()` that must follow would undo a `stop()` that
/// the user made in between.
class asio_work_count
{
public:
    explicit asio_work_count(boost::asio::io_context& io);

    long read() const noexcept;

private:
    const void* scheduler_;
};

} // namespace spillway::detail
