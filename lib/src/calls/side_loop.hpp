// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/process_wide.hpp"
#include "calls/refusal_backlog.hpp"
#include "state/start_backoff.hpp"
#include "system/timekeeper.hpp"

#include <spillway/detail/pool_completer.hpp>
#include <spillway/detail/sync.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

namespace spillway::detail {

/// The side thread's event loop. The pool's timekeeper starts that thread, which so inherits the
/// traits of the pool's creator, and runs the loop itself for as long as no thread can be started.
class side_loop : public std::enable_shared_from_this<side_loop>
{
public:
    side_loop(std::shared_ptr<timekeeper> keeper, std::size_t most_refusals);

    refusal_backlog& backlog() noexcept { return backlog_; }
    boost::asio::io_context& io() noexcept { return io_; }

    /// Call after giving `io()` work.
    void ensure_running() noexcept;

    /// Runs a refusal's handler, and then releases `work`.
    template <class Function>
    void deliver(pool_completer work, Function function)
    {
        backlog_.add();
        boost::asio::post(io_, [this, place = backlog_place(&backlog_), work = std::move(work),
                                function = std::move(function)]() mutable {
            place.reset();
            position_ = position::in_callback;
            function();
            position_ = position::in_asio;
        });
        ensure_running();
    }

    /// Waits for what is queued, unless that would be to wait for this thread. Timers go on.
    void finish() noexcept;

    /// Lets what is queued run, and then keeps the thread out of Asio until the future's promise
    /// ends. Waits only briefly for a callback that is stuck.
    void park_until(std::future<void> resumed);

    enum class fork_damage {
        none,
        lost_callback, ///< It was running, and will never release its work.
        lost_loop,     ///< Asio's locks may be held, so this object must not be used again.
    };

    /// For a forked child, before any other use.
    fork_damage survive_fork();

private:
    struct leave_backlog
    {
        void operator()(refusal_backlog* backlog) const noexcept { backlog->remove(); }
    };
    using backlog_place = std::unique_ptr<refusal_backlog, leave_backlog>;

    /// Where the thread that runs the loop is.
    enum class position {
        absent,
        in_asio,
        in_callback,
        parked,
    };

    void on_alarm() noexcept;
    void run() noexcept;
    bool restart_unless_finishing() noexcept;

    // Call these with the mutex held.
    bool try_start() noexcept;
    void call_timekeeper() noexcept;

    const std::shared_ptr<timekeeper> keeper_;
    refusal_backlog backlog_;
    boost::asio::io_context io_;
    std::atomic<unsigned> generation_{fork_generation()};
    std::atomic<position> position_{position::absent};
    std::atomic<bool> has_thread_{false};
    event flushed_;           // all that was queued before `finish` has run
    bool has_timers_ = false; // at that moment

    std::mutex mutex_;
    std::thread thread_;
    // The thread's, but not on its stack, where a forked child could not release it.
    std::optional<boost::asio::executor_work_guard<boost::asio::io_context::executor_type>> idling_;
    std::shared_ptr<side_loop> self_; // while the timekeeper is in charge
    start_backoff backoff_;
    bool is_finishing_ = false;

    alarm alarm_; // last, as its destructor waits for `on_alarm`
};

} // namespace spillway::detail
