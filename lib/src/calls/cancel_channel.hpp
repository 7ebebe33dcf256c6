// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_lock.hpp"
#include "system/timekeeper.hpp"

#include <spillway/detail/time.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/steady_timer.hpp>

#include <memory>
#include <optional>

namespace spillway::detail {

/// Carries cancellation to a coroutine that runs on a strand: from any thread, and at its deadline.
class cancel_channel : public std::enable_shared_from_this<cancel_channel>
{
public:
    /// For the coroutine. What is sent waits until `open`.
    boost::asio::cancellation_slot slot() noexcept { return signal_->slot(); }

    /// Call once the coroutine has been spawned. `strand` is tracked.
    void open(const boost::asio::any_io_executor& strand, time_point deadline);

    void send(boost::asio::cancellation_type type);

    /// Call when the spawn has completed, as the signal holds its state. Lets go of the executors.
    void close() noexcept;

private:
    void emit_wanted();

    spin_lock lock_;
    boost::asio::any_io_executor strand_;
    std::unique_ptr<boost::asio::steady_timer> timer_; // the strand's context ends its wait with it
    std::shared_ptr<boost::asio::cancellation_signal> signal_ =
        std::make_shared<boost::asio::cancellation_signal>();
    boost::asio::cancellation_type wanted_ = boost::asio::cancellation_type::none;
    std::optional<alarm> manual_timer_; // last, as its destructor waits for a ring
};

} // namespace spillway::detail
