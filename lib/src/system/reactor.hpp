// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "scheduler/work_source.hpp"
#include "system/asio_internals.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <cstddef>
#include <cstdint>

namespace spillway::detail {

/// The pool's `io_context`. Every call to Asio's scheduler is here.
class reactor final : public work_source
{
public:
    /// Hears when the pool's own handlers run.
    class listener
    {
    public:
        virtual void on_pump() = 0;
        virtual void on_marker(std::uint64_t ticket) = 0;
        virtual void on_probe() noexcept = 0;

    protected:
        ~listener() = default;
    };

    reactor(boost::asio::io_context& io, listener& owner) : io_(&io), owner_(&owner), work_(io) {}

    /// These never allocate, so only one of each may be pending.
    void post_pump() noexcept;
    void post_probe() noexcept;

    void post_marker(std::uint64_t ticket);

    /// Past the pool's queue.
    template <class Handler>
    void post(Handler handler)
    {
        boost::asio::post(*io_, std::move(handler));
    }

    /// These return whether a handler ran, and throw what it throws.
    bool run_one() { return io_->run_one() != 0; }
    bool poll_one() { return io_->poll_one() != 0; }

    bool runs_on_this_thread() const noexcept
    {
        return io_->get_executor().running_in_this_thread();
    }

    /// See `asio_work_counts::deferred_here`.
    const long& deferred_here() const noexcept { return work_.deferred_here(); }

    void retain() noexcept override { work_.add(); }
    void release() noexcept override { work_.remove(); }
    long outstanding() const noexcept override { return work_.shared(); }
    void stop() noexcept override { io_->stop(); }
    bool stopped() const noexcept override { return io_->stopped(); }
    void restart() noexcept override { io_->restart(); }

private:
    struct alignas(std::max_align_t) handler_memory
    {
        std::byte bytes[128];
    };
    template <class>
    struct fixed_allocator;
    template <auto Member>
    struct preallocated_handler;

    boost::asio::io_context* io_;
    listener* owner_;
    asio_work_counts work_;
    handler_memory pump_memory_;
    handler_memory probe_memory_;
};

} // namespace spillway::detail
