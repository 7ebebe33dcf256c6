// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "asio_work_count.hpp"
#include "reactor_signal.hpp"

#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/time.hpp>

#include <boost/asio/io_context.hpp>

#include <cstddef>
#include <functional>

namespace spillway::detail {

/// The pool's `io_context`, as its workers use it. Every call to Asio's scheduler is here.
class reactor
{
public:
    reactor(boost::asio::io_context& io, core& owner) : io_(&io), owner_(&owner), work_(io) {}

    /// `core::on_signal` is called when these run. They never allocate, so only one of each may be
    /// pending.
    void post_kick() noexcept;
    void post_probe() noexcept;

    /// `core::on_marker` is called when it runs.
    void post_marker(std::uint64_t ticket);

    /// These return whether a handler ran, and throw what it throws.
    bool run_one(time_point deadline)
    {
        return (deadline == never ? io_->run_one() : io_->run_one_until(deadline)) != 0;
    }
    bool poll_one() { return io_->poll_one() != 0; }

    /// One unit of work, which keeps the `io_context` from stopping by itself.
    void retain() noexcept;
    void release() noexcept;

    /// Whether there is work besides so many units and signals of the pool's own.
    bool has_other_work(long own_units) const noexcept { return work_.read() > own_units; }

    void stop() noexcept;
    bool stopped() const noexcept;
    void restart() noexcept;

private:
    struct alignas(std::max_align_t) signal_memory
    {
        std::byte bytes[128];
    };
    template <class>
    struct signal_allocator;
    struct preallocated_signal;

    boost::asio::io_context* io_;
    core* owner_;
    asio_work_count work_;
    signal_memory kick_memory_;
    signal_memory probe_memory_;
};

/// Calls `function` inside a handler of a private `io_context`: only there does Asio recycle the
/// memory of handlers and coroutine frames.
void with_recycled_memory(const std::function<void()>& function) noexcept;

} // namespace spillway::detail
