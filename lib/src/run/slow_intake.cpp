// SPDX-License-Identifier: BSL-1.0

// Carries out what admission says of a task that the usual post has not taken.

#include "base/policy_target.hpp"
#include "base/task_access.hpp"
#include "run/intake.hpp"
#include "run/running.hpp"
#include "run/thread_waiter.hpp"
#include "run/wait_graph.hpp"

#include <boost/asio/error.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/require.hpp>

#include <algorithm>

namespace spillway::detail {
namespace {

/// A thread's wait for room.
class room_wait
{
public:
    room_wait(core& target, duration limit) noexcept
        : target_(&target), limit_(limit), edge_(target, wait_edge::any_worker)
    {
    }

    bool would_deadlock() noexcept { return edge_.closes_cycle(); }
    waiter& producer() noexcept { return producer_; }

    error_code await() noexcept
    {
        using enum scheduler::patience;
        const time_point start = now();
        const time_point deadline = later(start, limit_);
        thread_local constinit spin_habit habit;
        if (habit.wants_to_spin())
            habit.spin([&] { return producer_.released.is_set(); });

        core* const own_pool = edge_.from();
        for (time_point review = start + batching_time;
             !producer_.released.wait_until(std::min(review, deadline));
             review = own_pool ? now() + review_interval : never) {
            const bool cannot_wait =
                own_pool && (own_pool->sched.has_stopped() || would_deadlock());
            target_->apply(&scheduler::review_wait, producer_,
                           cannot_wait         ? must_go
                           : now() >= deadline ? timed_out
                                               : waits_on);
            if (now() >= deadline &&
                !producer_.released.is_set()) // whoever released it is about to say so
                back_off(sleeping_round);
        }
        return producer_.refusal ? error_code(*producer_.refusal) : error_code();
    }

private:
    // For this long it waits until the queue is half empty, and only then for the first free place.
    static constexpr std::chrono::milliseconds batching_time{1};

    // How often a worker checks that its own pool still runs and that no cycle has formed.
    static constexpr std::chrono::milliseconds review_interval{10};

    const core_ptr target_; // the pool may be destroyed as soon as the task has run
    const duration limit_;
    wait_edge edge_;
    thread_waiter producer_;
};

class slow_intake
{
public:
    slow_intake(core& target, const request& offered, ordered_task_ptr memory) noexcept
        : target_(target), offered_(offered), memory_(std::move(memory))
    {
    }

    error_code run()
    {
        using enum admission::step;
        for (;;) {
            const admission result = offer();
            switch (result.next) {
            case queued: return enqueue(result);
            case waits: return enqueue_and_wait(result);
            case refused: return refuse(result.refusal);
            case withdrawn: return boost::asio::error::operation_aborted;
            case run_here: run_on_caller(target_, offered_.source); return {};
            case spill: return send_to(result.target);
            case hand_over: return give_to(*result.target);
            case needs_segment:
                target_.sched.queue().add_spare(std::unique_ptr<segment>(new segment));
                break;
            case needs_task_memory: memory_ = ordered_task::make(*offered_.source.type); break;
            case needs_flow: target_.sched.add_flow(std::make_unique<flow>()); break;
            case needs_thread: start_thread(); break;
            case needs_thread_waiter: prepare_to_wait(result.wait_limit); break;
            case needs_suspended_waiter:
                suspended_ = make_suspended_waiter(target_, result.wait_limit);
                suspended_->notice = offered_.owner->admission_notice();
                task_.producer = suspended_.get();
                break;
            case report_could_not_refuse:
                target_.report_could_not_refuse(result.policy_name);
                break;
            case report_flood: target_.report_flooded_while_stopped(); break;
            }
        }
    }

private:
    admission offer() noexcept
    {
        admission result = target_.apply(&scheduler::admit, task_);
        task_.has_reserved_thread = false;
        task_.new_worker = nullptr;
        if (worker* const started = std::exchange(started_, nullptr)) {
            if (result.is_first_task)
                started->first_task = result.reserved.at;
            started->wakeup.set();
        }
        if (wait_ && result.next != admission::step::waits) {
            task_.producer = nullptr;
            wait_.reset();
        }
        return result;
    }

    void start_thread() noexcept
    {
        const auto [has_failed, started] = target_.threads.start_for_task();
        started_ = started;
        task_.new_worker = started ? &started->reader : nullptr;
        task_.has_reserved_thread = !has_failed;
        task_.may_grow = false;
    }

    // The executor never throws for being full.
    void avoid_waiting(duration limit)
    {
        if (offered_.way != route::submit)
            task_.from.must_not_wait = true;
        else if (limit != duration::max())
            task_.when_full = &reject;
        else
            target_.refuse_to_block("a wait for room");
    }

    void prepare_to_wait(duration limit)
    {
        if (target_.is_driven_by_this_thread())
            return avoid_waiting(limit);
        if (wait_.emplace(target_, limit).would_deadlock())
            task_.from.must_not_wait = true;
        else
            task_.producer = &wait_->producer();
    }

    error_code enqueue(const admission& result)
    {
        if (!result.evicted) {
            fill(target_, offered_.source, result.reserved);
            return {};
        }
        // The new task has its place already, and the old one goes afterwards.
        const auto destroy_evicted = [&](core* state) {
            state->refuse_queued(*result.evicted.type, result.evicted.found->storage(),
                                 errc::dropped);
            state->sched.queue().release(evictor_);
            state->apply(&scheduler::end_call);
        };
        const std::unique_ptr<core, decltype(destroy_evicted)> guard(&target_, destroy_evicted);
        fill(target_, offered_.source, result.reserved);
        if (posted_)
            posted_->build_posted_task();
        return {};
    }

    error_code enqueue_and_wait(const admission& result)
    {
        static_cast<void>(suspended_.release()); // the waiting room has it
        try {
            fill(target_, offered_.source, result.reserved);
        } catch (...) {
            wait_->await(); // only a handler can throw, and its waiter must not be left dangling
            throw;
        }
        return wait_ ? wait_->await() : error_code();
    }

    error_code refuse(errc reason) const noexcept
    {
        if (offered_.owner) {
            target_.note_refusal(reason, *offered_.owner);
            return reason;
        }
        target_.labels.count_refusal(offered_.label);
        if (offered_.built)
            target_.report_refusal(reason, offered_.source.type->context_of(offered_.built));
        else // the task would have had its caller's context
            target_.report_refusal(reason);
        return reason;
    }

    error_code send_to(const std::shared_ptr<const policy_target>& to) const
    {
        namespace asio = boost::asio;
        if (offered_.owner)
            offered_.owner->note_spilled(to);
        if (to->executor_pool) {
            core& next = core::of(*to->executor_pool);
            if (offered_.owner && next.sched.clock() != target_.sched.clock())
                offered_.owner->is_forecast = false; // its times mean nothing there
            request again = offered_;
            again.when_full = nullptr;
            again.has_spilled = true;
            return admit(next, again);
        }
        // Tracked, so that a pool behind a strand or an adapter cannot make it wait or spill again.
        asio::prefer(asio::require(to->executor, asio::execution::blocking.never),
                     asio::execution::outstanding_work.tracked)
            .execute([origin = core_ptr(&target_),
                      spilled = task_access::build(offered_.source)]() mutable {
                task_frame frame(nullptr);
                try {
                    spilled();
                } catch (...) {
                    origin->report_task_failure(frame);
                }
            });
        return {};
    }

    error_code give_to(const policy_target& to) const
    {
        refuse(errc::full);
        task refused = task_access::build(offered_.source);
        // If the handler runs the task, that is nested in whatever this thread is running.
        const task_frame frame(this_thread.top ? this_thread.top->owner : nullptr);
        target_.guard([&] { to.handler(std::move(refused), *target_.owner()); });
        return {};
    }

    // Admitted work gets to finish, so what it sends through the executor never meets the policy.
    bool is_follow_up() const noexcept
    {
        return offered_.way == route::tracked_executor ||
               (offered_.owner && offered_.owner->is_follow_up) ||
               (offered_.way == route::executor && target_.is_inside());
    }

    core& target_;
    const request& offered_;
    const job_ptr posted_ = offered_.owner && offered_.owner->is_posted ? offered_.owner : nullptr;
    task_queue::reader evictor_;
    ordered_task_ptr memory_;
    arrival task_{.source = offered_.source,
                  .from = {.way = offered_.way,
                           .is_own_worker = target_.is_run_by_this_thread(),
                           .is_any_worker = this_thread.self != nullptr,
                           .nested_deep = task_frame::too_deep(),
                           .must_not_wait = this_thread.is_timekeeper,
                           .has_spilled = offered_.has_spilled},
                  .by = calling_poster(target_),
                  .when_full = offered_.when_full,
                  .node = offered_.owner,
                  .order = offered_.order,
                  .memory = &memory_,
                  .is_follow_up = is_follow_up(),
                  .has_waited = offered_.has_waited,
                  .evictor = &evictor_};
    worker* started_ = nullptr;
    std::optional<room_wait> wait_;
    std::unique_ptr<waiter> suspended_;
};

} // namespace

std::unique_ptr<waiter> make_suspended_waiter(const core& target, duration limit)
{
    auto made = std::make_unique<waiter>();
    made->deadline = limit == duration::max() ? never : target.sched.clock().after(limit);
    return made;
}

error_code admit_slowly(core& target, const request& offered, ordered_task_ptr memory)
{
    return slow_intake(target, offered, std::move(memory)).run();
}

} // namespace spillway::detail
