// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "calls/refusal_backlog.hpp"

#include <spillway/detail/sync.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <memory>
#include <thread>

namespace spillway {
class pool;
}

namespace spillway::detail {

/// A thread, started on first use, for what must happen even though its pool is saturated or
/// stopped. It outlives the pool for as long as a timer waits.
class side_thread : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit side_thread(boost::asio::execution_context& owner);
    ~side_thread() override;

    static side_thread& of(pool& owner);

    /// These three start no thread.
    static std::size_t pending_refusals(pool& owner);
    static void await_room(pool& owner);
    static void finish(pool& owner);

    /// Runs a refusal's handler.
    template <class Function>
    void deliver(Function function)
    {
        loop_->backlog.add();
        boost::asio::post(loop_->io, [place = backlog_place(&loop_->backlog),
                                      function = std::move(function)]() mutable {
            place.reset();
            function();
        });
    }

    std::shared_ptr<boost::asio::io_context> io() const noexcept { return {loop_, &loop_->io}; }

private:
    struct leave_backlog
    {
        void operator()(refusal_backlog* backlog) const noexcept { backlog->remove(); }
    };
    using backlog_place = std::unique_ptr<refusal_backlog, leave_backlog>;

    struct event_loop
    {
        explicit event_loop(std::size_t most_refusals) : backlog(most_refusals) {}

        void run();

        refusal_backlog backlog;
        boost::asio::io_context io;
        event flushed;           // all that was queued before the stop has run
        bool has_timers = false; // at that moment
    };

    static side_thread* find(pool& owner);

    void shutdown() override {} // too early: the coroutines that are unwound then have awaiters
    void stop_thread();

    std::shared_ptr<event_loop> loop_;
    std::thread thread_;
};

} // namespace spillway::detail
