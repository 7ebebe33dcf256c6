// SPDX-License-Identifier: BSL-1.0

#include "calls/side_thread.hpp"

#include <spillway/detail/call_timers.hpp>
#include <spillway/detail/sync.hpp>

#include <boost/asio/execution.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/system_executor.hpp>

namespace spillway::detail {
namespace {

/// The side thread's executor. Asio holds a tracked copy for as long as a timer waits.
class counting_executor
{
    using outstanding_work = boost::asio::execution::outstanding_work_t;

public:
    counting_executor(std::shared_ptr<boost::asio::io_context> io,
                      std::shared_ptr<call_timers> timers) noexcept
        : io_(std::move(io)), timers_(std::move(timers))
    {
    }

    template <class Function>
    void execute(Function function) const
    {
        boost::asio::post(*io_, std::move(function));
    }

    boost::asio::execution_context& query(boost::asio::execution::context_t) const noexcept
    {
        return *io_;
    }

    static constexpr auto query(boost::asio::execution::blocking_t) noexcept
    {
        return boost::asio::execution::blocking_t::never;
    }

    counting_executor require(outstanding_work::tracked_t) const
    {
        counting_executor tracked(io_, timers_);
        timers_->waiting.fetch_add(1, std::memory_order_relaxed);
        tracked.wait_.reset(timers_.get(), [owner = timers_](call_timers* timers) {
            timers->waiting.fetch_sub(1, std::memory_order_release);
        });
        return tracked;
    }

    counting_executor require(outstanding_work::untracked_t) const { return {io_, timers_}; }

    friend bool operator==(const counting_executor& a, const counting_executor& b) noexcept
    {
        return a.io_ == b.io_;
    }

private:
    std::shared_ptr<boost::asio::io_context> io_;
    std::shared_ptr<call_timers> timers_;
    std::shared_ptr<call_timers> wait_;
};

} // namespace

void call_timers::await_release() const noexcept
{
    // The limit is for a side thread that is stuck in a callback, or is this one.
    const auto deadline = now() + std::chrono::seconds(10);
    for (unsigned round = 0; are_waiting() && now() < deadline;)
        back_off(round++);
}

boost::asio::any_io_executor timer_executor(core& target, std::shared_ptr<call_timers> timers)
{
    pool* const owner = owner_of(target);
    if (!owner) // a future may outlive its pool
        return boost::asio::system_executor();
    const std::shared_ptr<side_loop> side = side_thread::loop_of(*owner);
    std::shared_ptr<boost::asio::io_context> io(side, &side->io());
    timers->loop.reset(io.get(),
                       [io, work = make_work_guard(*io)](const void*) mutable { work.reset(); });
    side->ensure_running();
    return counting_executor(std::move(io), std::move(timers));
}

} // namespace spillway::detail
