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

/// One drain. A stopped pool runs nothing, so a caller that is on the pool stops it only when it
/// resumes.
class drain_operation
{
public:
    drain_operation(core& state, time_point deadline, drain_caller from)
        : state_(&state), deadline_(deadline), from_(from)
    {
        state.close();
        state.release_hold();
        state.close(); // after a `restart()` through an `io_context&`, the release reopens it
        life_ = state.close_token();
    }

    void wait()
    {
        in_time_ = from_ == drain_caller::outside
                       ? state_->join(deadline_)
                       : state_->wait_drained(deadline_, from_ == drain_caller::inside_with_permit);
    }

    /// Cancels the pool, unless it has been restarted meanwhile.
    drain_report finish()
    {
        drain_report report;
        if (state_->close_token() == life_)
            state_->cancel(report);
        else
            report.not_run = state_->take_set_aside();
        report.finished = in_time_ && report.not_run.empty() && report.aborted == 0 &&
                          (from_ != drain_caller::outside || report.handlers_left == 0);
        return report;
    }

    /// Calls `dispatch` as if on a worker. If the caller has to wait for its turn, as on a busy
    /// strand, the tasks are cancelled now, because they may be what holds it up.
    void hand_over(const std::function<void()>& dispatch) noexcept
    {
        {
            const std::unique_lock turn = state_->guest_turn();
            waits_for_crew_ = turn.owns_lock();
            state_->while_busy([&] {
                state_->run_as_guest(dispatch);
                if (!ran_on_guest_)
                    state_->cancel_own_calls();
            });
        }
        state_->count_inside_drain(-1);
        handed_over_.set();
    }

    /// `finish`, for a caller that has resumed on the pool.
    drain_report finish_in_turn()
    {
        worker* const self = state_->is_own_worker() ? this_thread.self : nullptr;
        if (self && self->is_guest)
            return finish_as_guest();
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
    drain_report finish_as_guest()
    {
        ran_on_guest_ = true;
        // What a stop callback dispatches must not run here, beside a pool's only worker.
        const auto resume = [](worker* guest) { this_thread.self = guest; };
        const std::unique_ptr<worker, decltype(resume)> paused(
            std::exchange(this_thread.self, nullptr));
        drain_report report = finish();
        if (waits_for_crew_)
            state_->wait_for_crew_to_leave();
        return report;
    }

    const core_ptr state_;
    const time_point deadline_;
    const drain_caller from_;
    std::stop_token life_; // a restart replaces it
    bool in_time_ = false;
    bool waits_for_crew_ = false;
    bool ran_on_guest_ = false;
    event handed_over_;
};

template <class Function>
void start_drain_thread(pool& target, Function function)
{
    boost::asio::execution_context& services = target;
    boost::asio::use_service<drain_threads>(services).start(
        [function = std::move(function)]() mutable {
            platform::name_this_thread("spillway.drain", "");
            function();
        });
}

} // namespace

drain_report drain(core& state, time_point deadline)
{
    drain_operation operation(state, deadline, drain_caller::outside);
    operation.wait();
    return operation.finish();
}

void start_drain(pool& target, duration grace, bool caller_is_tracked,
                 std::function<void(drain_result)> dispatch)
{
    const core_ptr state(&core::of(target));
    drain_caller from = drain_caller::outside;
    if (caller_is_tracked)
        from =
            state->caller_holds_permit() ? drain_caller::inside_with_permit : drain_caller::inside;
    const auto operation = std::make_shared<drain_operation>(*state, deadline_after(grace), from);

    if (!caller_is_tracked) {
        start_drain_thread(target, [state, operation, dispatch = std::move(dispatch)]() mutable {
            operation->wait();
            const auto report = std::make_shared<drain_report>(operation->finish());
            state->guard(
                [&] { std::exchange(dispatch, nullptr)([report] { return std::move(*report); }); });
        });
        return;
    }
    state->count_inside_drain(1);
    try {
        start_drain_thread(target, [operation, dispatch = std::move(dispatch)]() mutable {
            operation->wait();
            operation->hand_over([&] {
                std::exchange(dispatch,
                              nullptr)([operation] { return operation->finish_in_turn(); });
            });
        });
    } catch (...) {
        state->count_inside_drain(-1);
        throw;
    }
}

void join_drains(pool& owner) noexcept
{
    // A drain would wait for the very task that has called `exit`.
    const bool may_wait = !core::is_destroyed_by_exit();
    boost::asio::execution_context& services = owner;
    if (boost::asio::has_service<drain_threads>(services))
        boost::asio::use_service<drain_threads>(services).finish(may_wait);
}

} // namespace spillway::detail
