// SPDX-License-Identifier: BSL-1.0

// What happens after a transition, with no lock held.

#include "run/core.hpp"
#include "run/thread_waiter.hpp"

#include <spillway/detail/job.hpp>

#include <boost/asio/error.hpp>

namespace spillway::detail {
namespace {

void refuse_all(core& state, node_list& jobs, error_code reason) noexcept
{
    jobs.clear_and_dispose([&](queue_node* node) {
        job_ptr removed(static_cast<job*>(node), false);
        if (reason.category() == refusal_category())
            state.note_refusal(reason, *removed);
        job::refuse(std::move(removed), reason);
    });
}

void run_user_code(core& state, effects& due) noexcept
{
    const task_frame frame(&state);
    state.threads.start_reserved(due.threads_to_start);
    refuse_all(state, due.closed_out, errc::closed);
    refuse_all(state, due.timed_out, errc::full);
    refuse_all(state, due.expired, errc::expired);
    due.closing.request_stop();
    refuse_all(state, due.aborted, boost::asio::error::operation_aborted);
    if (due.terminates)
        state.call_in_context({}, [&] { state.call_hook(state.fixed().on_termination); });
}

} // namespace

void carry_out(core& state, effects& due) noexcept
{
    if (due.posts_pump)
        state.io.post_pump();
    if (due.posts_probe)
        state.io.post_probe();
    // A parked worker cannot leave until it has this signal.
    due.woken.clear_and_dispose(
        [](worker_state* sleeper) { static_cast<worker*>(sleeper)->wakeup.set(); });
    if (due.watch_time != never)
        state.watch->look_by(due.watch_time);
    if (due.review_time != never)
        state.control->review_by(due.review_time);
    if (due.kept_by == effects::hold::call)
        run_user_code(state, due);

    due.released.clear_and_dispose([](waiter* producer) {
        if (producer->is_thread)
            static_cast<thread_waiter*>(producer)->released.set();
        else
            delete producer;
    });
    due.met.clear_and_dispose([](observer* waiting) { waiting->met.set(); });

    if (due.kept_by == effects::hold::pin)
        state.sched.unpin();
    else if (due.kept_by == effects::hold::call)
        state.apply(&scheduler::end_call);
}

} // namespace spillway::detail
