// SPDX-License-Identifier: BSL-1.0

#include "drain.hpp"

#include "core.hpp"
#include "interruption.hpp"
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

/// Who waits for a drain. A caller inside the pool is tracked work, which the drain cannot tell
/// from any other, so it then waits only for tasks and permits.
enum class drain_caller : unsigned char {
    outside,
    inside,
    inside_with_permit,
};

/// A drain, from the end of its grace period until its caller has the report.
///
/// A stopped pool runs nothing, so a caller that is on the pool stops it only when it resumes.
class ending_drain
{
public:
    /// Waits for the work, or for the deadline.
    ending_drain(core& state, time_point deadline, drain_caller from) : state_(&state), from_(from)
    {
        state.close();
        state.release_hold();
        life_ = state.close_token();
        in_time_ = from == drain_caller::outside
                       ? state.join(deadline)
                       : state.wait_drained(deadline, from == drain_caller::inside_with_permit);
    }
    ending_drain(const ending_drain&) = delete;
    ending_drain& operator=(const ending_drain&) = delete;

    ~ending_drain()
    {
        if (!report_.not_run.empty())
            state_->report_abandoned(report_.not_run.size());
    }

    /// Cancels the pool, unless it has been restarted meanwhile.
    drain_report finish()
    {
        if (!was_restarted())
            state_->cancel(report_);
        report_.finished = in_time_ && report_.not_run.empty() && report_.aborted == 0 &&
                           (from_ != drain_caller::outside || report_.handlers_left == 0);
        return std::exchange(report_, {});
    }

    /// Calls `dispatch` as if on a worker. If the caller has to wait for its turn, as on a busy
    /// strand, the tasks are cancelled now, because they may be what holds it up.
    void hand_over(const std::function<void()>& dispatch) noexcept
    {
        state_->while_busy([&] {
            state_->run_as_guest(dispatch);
            if (!ran_on_guest_ && !was_restarted())
                state_->cancel_own_calls(report_);
        });
        handed_over_.set();
    }

    /// `finish`, for a caller that has resumed on the pool.
    drain_report finish_in_turn()
    {
        worker* const self = state_->is_own_worker() ? this_thread.self : nullptr;
        if (self && self->is_guest) {
            ran_on_guest_ = true;
            drain_report report = finish();
            if (!was_restarted())
                state_->await_turn_as_guest();
            return report;
        }
        handed_over_.wait_until(never);
        if (self)
            state_->note_dispatch(*self); // so that it is counted, however it got here
        drain_report report = finish();
        if (self && report.still_running > 0)
            --report.still_running;
        drop_interruption();
        return report;
    }

private:
    bool was_restarted() const noexcept { return state_->close_token() != life_; }

    const core_ptr state_;
    const drain_caller from_;
    std::stop_token life_;
    bool in_time_ = false;
    bool ran_on_guest_ = false;
    event handed_over_; // until then the report is the drain thread's
    drain_report report_;
};

} // namespace

drain_report drain(core& state, time_point deadline)
{
    return ending_drain(state, deadline, drain_caller::outside).finish();
}

void start_drain(pool& target, duration grace, bool caller_is_tracked,
                 std::function<void(drain_result)> dispatch)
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
        [=, state = core_ptr(&core::of(target)), dispatch = std::move(dispatch)]() mutable {
            platform::name_this_thread("spillway.drain", "");
            if (caller_is_tracked) {
                const auto ending = std::make_shared<ending_drain>(*state, deadline, from);
                ending->hand_over([&] {
                    std::exchange(dispatch, nullptr)([ending] { return ending->finish_in_turn(); });
                });
            } else {
                const auto report = std::make_shared<drain_report>(drain(*state, deadline));
                state->guard([&] {
                    std::exchange(dispatch, nullptr)([report] { return std::move(*report); });
                });
            }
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
