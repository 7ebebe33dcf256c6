// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_lock.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include <memory>

namespace spillway::detail {

/// Carries cancellation from any thread to a coroutine that runs on a strand.
class cancel_channel : public std::enable_shared_from_this<cancel_channel>
{
public:
    /// For the coroutine. What is sent waits until `open`.
    boost::asio::cancellation_slot slot() noexcept { return signal_->slot(); }

    /// Call on the strand, which is tracked, once the coroutine has been spawned.
    void open(boost::asio::any_io_executor strand);

    void send(boost::asio::cancellation_type type);

    /// Lets go of the executors, which the signal holds too.
    void close() noexcept;

private:
    void emit_wanted();

    spin_lock lock_;
    boost::asio::any_io_executor strand_;
    std::shared_ptr<boost::asio::cancellation_signal> signal_ =
        std::make_shared<boost::asio::cancellation_signal>();
    boost::asio::cancellation_type wanted_ = boost::asio::cancellation_type::none;
};

} // namespace spillway::detail
