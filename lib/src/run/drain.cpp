// SPDX-License-Identifier: BSL-1.0

// `async_drain` closes the pool, and a thread of its own waits as `drain` does.
// If the caller is elsewhere, that thread cancels the pool, completes the call and ends.
// If the caller is on the pool, a worker resumes it ahead of the queue, and the pool stops then.

#include "run/drain.hpp"

#include "base/interruption.hpp"
#include "run/helper_thread.hpp"
#include "run/intake.hpp"
#include "run/phases.hpp"
#include "run/running.hpp"

#include <spillway/detail/drain_call.hpp>

namespace spillway::detail {
namespace {

using drain_dispatch = std::function<void(drain_result)>;

constexpr const char* drain_thread = "spillway.drain";

class drain_operation
{
public:
    drain_operation(core& state, time_point deadline, bool takes_over)
        : state_(&state), deadline_(deadline)
    {
        state.apply(&scheduler::close);
        release(state, scheduler::runner::workers, takes_over);
        state.apply(&scheduler::close); // after a `restart()` through an `io_context&`, the release
                                        // reopens it
        life_ = state.sched.sources().closing.get_token();
    }

    drain_report run_from_outside()
    {
        in_time_ = await_end(*state_, deadline_);
        return finish_from_outside();
    }

    /// For a manual pool, in place of a wait. Returns whether that would be over.
    bool is_over(const observer& wanted, bool is_ending) noexcept
    {
        in_time_ = await(*state_, {wanted.wanted, wanted.count}, now());
        return in_time_ || is_ending || has_passed(deadline_);
    }

    drain_report finish_from_outside()
    {
        drain_report report = finish();
        report.finished = report.finished && report.handlers_left == 0;
        return report;
    }

    /// A caller on the pool is tracked work, which cannot be told from any other. So this waits
    /// only for tasks, and for the permits that are not the caller's.
    void wait_from_inside(std::size_t callers_permits) noexcept
    {
        in_time_ = await(*state_, {condition::drained, callers_permits}, deadline_);
        empty_queue();
    }

    void empty_queue() noexcept
    {
        state_->apply(&scheduler::abort_jobs);
        set_own_calls_aside(*state_);
    }

    /// For that caller, as it resumes.
    drain_report finish_in_turn()
    {
        worker* const self = state_->own_worker();
        if (self)
            note_dispatch(*self); // so that it is counted, however it got here
        drain_report report = finish();
        if (self && !self->runs_errand && report.still_running > 0)
            --report.still_running;
        drop_interruption();
        return report;
    }

private:
    // Cancels the pool, unless it has been restarted meanwhile.
    drain_report finish()
    {
        drain_report report;
        if (state_->sched.sources().closing.get_token() == life_)
            cancel(*state_, report);
        else
            report.not_run = take_set_aside(*state_);
        report.finished = in_time_ && report.not_run.empty() && report.aborted == 0;
        return report;
    }

    const core_ptr state_;
    const time_point deadline_;
    std::stop_token life_; // a restart replaces it
    bool in_time_ = false;
};

// If the caller has to wait for its turn, as on a busy strand, the tasks may be what holds it up.
std::unique_ptr<errand> make_resumption(core& state, std::shared_ptr<drain_operation> operation,
                                        drain_dispatch dispatch)
{
    return std::make_unique<errand>(errand{
        [&state, operation = std::move(operation), dispatch = std::move(dispatch)]() mutable {
            std::exchange(dispatch, nullptr)([operation] { return operation->finish_in_turn(); });
            ask_tasks_to_stop(state);
        }});
}

void drain_by_steps(core& state, duration grace, bool caller_is_tracked, drain_dispatch dispatch)
{
    const auto operation =
        std::make_shared<drain_operation>(state, state.sched.clock().after(grace), false);
    const std::size_t permits = caller_holds_permit(state) ? 1 : 0;
    const condition wanted = caller_is_tracked ? condition::drained : condition::terminated;
    state.manual->add([=, &state](bool is_ending) {
        if (!operation->is_over({wanted, permits}, is_ending))
            return false;
        state.guard([&] {
            if (caller_is_tracked) {
                operation->empty_queue();
                state.io.post([resumption = make_resumption(state, operation, dispatch)] {
                    resumption->run();
                });
            } else {
                state.apply(&scheduler::end_join);
                dispatch([report = std::make_shared<drain_report>(
                              operation->finish_from_outside())] { return std::move(*report); });
            }
        });
        return true;
    });
    if (!caller_is_tracked)
        state.apply(&scheduler::begin_join);
}

} // namespace

drain_report drain(core& state, time_point deadline)
{
    return drain_operation(state, deadline, true).run_from_outside();
}

void start_drain(pool& target, duration grace, bool caller_is_tracked, drain_dispatch dispatch)
{
    core& state = core::of(target);
    if (state.manual)
        return drain_by_steps(state, grace, caller_is_tracked, std::move(dispatch));
    const auto operation = std::make_shared<drain_operation>(state, deadline_after(grace), false);
    if (!caller_is_tracked) {
        return start_helper_thread(
            state, drain_thread, [operation, dispatch = std::move(dispatch)] {
                dispatch([report = std::make_shared<drain_report>(operation->run_from_outside())] {
                    return std::move(*report);
                });
            });
    }

    auto resumption = make_resumption(state, operation, std::move(dispatch));
    state.sched.expect_errand();
    try {
        start_helper_thread(
            state, drain_thread,
            [&state, operation, task = resumption.get(),
             permits = caller_holds_permit(state) ? 1U : 0U] {
                operation->wait_from_inside(permits);
                state.apply(&scheduler::post_errand, *task);
                if (state.sched.hint().is_alone.load()) // the only worker may be waiting for this
                    ask_tasks_to_stop(state);
            });
    } catch (...) {
        state.apply(&scheduler::end_errand);
        throw;
    }
    static_cast<void>(resumption.release()); // the worker that runs it frees it
}

} // namespace spillway::detail
