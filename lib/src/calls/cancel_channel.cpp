// SPDX-License-Identifier: BSL-1.0

#include "calls/cancel_channel.hpp"

#include <spillway/detail/pool_clock.hpp>

#include <boost/asio/post.hpp>

#include <mutex>
#include <utility>

namespace spillway::detail {

void cancel_channel::open(const boost::asio::any_io_executor& strand, time_point deadline)
{
    std::unique_ptr<boost::asio::steady_timer> timer;
    if (deadline != never && pool_clock::of(deadline).is_manual()) {
        const auto ring = [](void* erased) noexcept {
            if (const auto self = static_cast<cancel_channel*>(erased)->weak_from_this().lock())
                self->send(boost::asio::cancellation_type::terminal);
        };
        manual_timer_.emplace(manual_timekeeper(), ring, this).ring_by(deadline);
    } else if (deadline != never) {
        timer = std::make_unique<boost::asio::steady_timer>(strand, deadline);
        timer->async_wait([self = shared_from_this()](boost::system::error_code error) {
            if (!error)
                self->send(boost::asio::cancellation_type::terminal);
        });
    }
    std::unique_lock guard(lock_);
    if (!signal_) // the coroutine has ended already
        return;
    strand_ = strand;
    timer_ = std::move(timer);
    const auto early = wanted_;
    guard.unlock();
    if (!!early) // not emitted here, where it could make Asio 1.81 throw out of the spawn itself
        send(early);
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
    const auto timer = std::move(timer_);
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
