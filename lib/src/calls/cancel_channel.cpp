// SPDX-License-Identifier: BSL-1.0

#include "calls/cancel_channel.hpp"

#include <boost/asio/post.hpp>

#include <mutex>
#include <utility>

namespace spillway::detail {

void cancel_channel::open(boost::asio::any_io_executor strand)
{
    {
        const std::lock_guard guard(lock_);
        if (signal_) // or the coroutine has ended already
            strand_ = std::move(strand);
    }
    emit_wanted();
}

void cancel_channel::send(boost::asio::cancellation_type type)
{
    std::unique_lock guard(lock_);
    wanted_ |= type;
    const boost::asio::any_io_executor strand = strand_;
    guard.unlock();
    if (strand)
        boost::asio::post(strand, [self = shared_from_this()] { self->emit_wanted(); });
}

void cancel_channel::close() noexcept
{
    std::unique_lock guard(lock_);
    const boost::asio::any_io_executor strand = std::move(strand_);
    const auto signal = std::move(signal_);
    guard.unlock();
}

void cancel_channel::emit_wanted()
{
    std::unique_lock guard(lock_);
    const auto signal = signal_;
    const auto type = std::exchange(wanted_, boost::asio::cancellation_type::none);
    guard.unlock();
    if (signal && !!type)
        signal->emit(type);
}

} // namespace spillway::detail
