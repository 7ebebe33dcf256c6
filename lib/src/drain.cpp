// SPDX-License-Identifier: BSL-1.0

#include "drain.hpp"

#include "core.hpp"
#include "platform/system.hpp"
#include "side_thread.hpp"

#include <spillway/async.hpp>

#include <thread>

namespace spillway::detail {
namespace {

class drain_threads : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit drain_threads(boost::asio::execution_context& owner) : service(owner) {}

    template <class Function>
    void start(Function function)
    {
        const std::lock_guard lock(mutex_);
        threads_.emplace_back(std::move(function));
    }

    void finish(bool may_wait) noexcept
    {
        std::unique_lock lock(mutex_);
        std::vector<std::thread> threads = std::move(threads_);
        lock.unlock();
        for (std::thread& thread : threads) {
            if (may_wait)
                join_unless_self(thread);
            else
                thread.detach();
        }
    }

private:
    void shutdown() override {}

    std::mutex mutex_;
    std::vector<std::thread> threads_;
};

} // namespace

drain_report drain(core& state, time_point deadline, drain_caller from)
{
    const bool tasks_only = from != drain_caller::outside;
    drain_report report;
    state.close();
    if (tasks_only)
        state.release_hold();
    const bool in_time =
        tasks_only ? state.wait_drained(deadline, from == drain_caller::inside_with_permit)
                   : state.join(deadline);
    state.cancel(report);
    report.finished = in_time && report.not_run.empty() && report.aborted == 0 &&
                      (tasks_only || report.handlers_left == 0);
    return report;
}

void start_drain(pool& target, duration grace, bool caller_is_tracked,
                 std::function<void(drain_report)> done)
{
    const time_point deadline = deadline_after(grace);
    drain_caller from = drain_caller::outside;
    if (caller_is_tracked)
        from = core::of(target).caller_holds_permit() ? drain_caller::inside_with_permit
                                                      : drain_caller::inside;
    boost::asio::execution_context& services = target;
    // The thread closes the pool too, but the caller must find it closed on return.
    target.close();
    boost::asio::use_service<drain_threads>(services).start(
        [=, state = core_ptr(&core::of(target)), done = std::move(done)]() mutable {
            platform::name_this_thread("spillway.drain", "");
            drain_report report = drain(*state, deadline, from);
            const auto complete = [&] { std::exchange(done, nullptr)(std::move(report)); };
            if (caller_is_tracked)
                state->run_as_guest(complete);
            else
                state->guard(complete);
        });
}

void join_drains(pool& owner) noexcept
{
    // A drain would wait for the very task that has called `exit`.
    const bool may_wait = !core::of(owner).is_destroyed_by_exit();
    boost::asio::execution_context& services = owner;
    if (boost::asio::has_service<drain_threads>(services))
        boost::asio::use_service<drain_threads>(services).finish(may_wait);
}

} // namespace spillway::detail
