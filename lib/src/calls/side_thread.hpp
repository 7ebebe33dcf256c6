// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "calls/side_loop.hpp"

#include <boost/asio/execution_context.hpp>

#include <atomic>
#include <future>
#include <memory>
#include <optional>

namespace spillway::detail {

/// A thread, started on first use, for what must happen even though its pool is saturated or
/// stopped. It outlives the pool for as long as a timer waits.
class side_thread : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit side_thread(boost::asio::execution_context& owner);
    ~side_thread() override;

    /// Shared, as a handler may destroy the pool as soon as it is posted.
    static std::shared_ptr<side_loop> loop_of(pool& owner);

    /// These three do nothing for a pool that has never needed one.
    static std::size_t pending_refusals(pool& owner);
    static void await_room(pool& owner);

    /// After `max_waiting` has changed.
    static void follow_limit(pool& owner);
    static void finish(pool& owner);

private:
    static side_thread* find(pool& owner);

    void shutdown() override {} // too early: the coroutines that are unwound then have awaiters
    void notify_fork(boost::asio::execution_context::fork_event stage) override;

    const std::shared_ptr<side_loop>& loop();
    void survive_fork();
    void end();

    core& state_;
    std::shared_ptr<side_loop> loop_;
    std::atomic<unsigned> generation_{fork_generation()};
    std::optional<std::promise<void>> fork_; // the loop is parked while this lives
};

} // namespace spillway::detail
