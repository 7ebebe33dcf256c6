// SPDX-License-Identifier: BSL-1.0

// Jobs: their permits, and how they leave a pool other than through a worker.

#include "run/intake.hpp"
#include "run/running.hpp"

#include <boost/asio/error.hpp>

#include <algorithm>

namespace spillway {
namespace detail {
namespace {

auto job_builder(job_ptr& reference) noexcept
{
    return [&reference](void* storage) { ::new (storage) queue_node*(reference.detach()); };
}

// It has a permit. Afterwards `heir` is null, or is the caller's to end with the result.
error_code go_on_with_permit(core& state, job_ptr& heir, time_point deadline) noexcept
try {
    if (heir->wants_only_permit())
        return {};
    // One limit covers the wait for a permit and the wait for room.
    const policy keep_waiting =
        deadline == never ? wait_for_room
                          : wait_for_room_up_to(std::max(deadline - state.now(), duration()));
    return offer_job(state, heir, route::async, &keep_waiting, true);
} catch (...) {
    state.report(std::current_exception());
    return errc::dropped;
}

} // namespace

constinit const task_type job_task_type{
    sizeof(queue_node*),
    task_kind::job,
    [](void* storage) {
        job_ptr taken(stored_job(storage), false);
        if (taken->run(nullptr).must_finish)
            job::finish(std::move(taken));
    },
    [](void* storage, const error_code& reason) noexcept {
        job::refuse({stored_job(storage), false}, reason);
    },
    [](void* from, void* to) noexcept { ::new (to) queue_node*(stored_node(from)); },
    [](void* storage, const std::type_info& type) noexcept {
        return stored_job(storage)->target(type);
    },
    [](void* storage) noexcept { return stored_job(storage)->context_before_run(); },
    [](void* storage) noexcept { return stored_job(storage)->label(); }};

outcome outcome_of(error_code reason) noexcept
{
    if (reason.category() == refusal_category())
        return outcome_of(static_cast<errc>(reason.value()));
    return reason == boost::asio::error::operation_aborted ? outcome::cancelled : outcome::rejected;
}

error_code offer_job(core& target, job_ptr& arrival, route way, const policy* when_full,
                     bool has_waited)
{
    auto builder = job_builder(arrival);
    return admit(target, {.source = make_source(job_task_type, builder),
                          .way = way,
                          .when_full = when_full,
                          .owner = arrival.get(),
                          .order = task_class::of(*arrival),
                          .has_waited = has_waited});
}

bool caller_holds_permit(const core& state) noexcept
{
    const auto* const held =
        static_cast<const std::atomic<bool>*>(find_in_context(state.spawn_key));
    return held && held->load(std::memory_order_relaxed);
}

error_code offer_job_with_permit(core& target, job_ptr& offered, const policy* when_full)
{
    using enum admission::step;
    const bool wants_only_permit = offered->wants_only_permit();
    arrival task{.from = {.way = route::async,
                          .must_not_wait = !wants_only_permit && caller_holds_permit(target)},
                 .when_full = when_full};
    admission result = target.apply(&scheduler::admit_for_permit, *offered, task);
    std::unique_ptr<waiter> suspended;
    if (result.next == needs_suspended_waiter) {
        suspended = make_suspended_waiter(target, result.wait_limit);
        task.producer = suspended.get();
        result = target.apply(&scheduler::admit_for_permit, *offered, task);
    }

    if (result.next == refused) {
        target.note_refusal(result.refusal, *offered);
        return result.refusal;
    }
    if (result.next == waits) { // the waiting room has both
        static_cast<void>(suspended.release());
        offered.detach();
        return {};
    }
    if (!wants_only_permit)
        return offer_job(target, offered, route::async, when_full);
    job::refuse(std::move(offered), {});
    return {};
}

void withdraw_job(core& state, job& claimed, error_code reason) noexcept
{
    if (!state.apply(&scheduler::withdraw, claimed, outcome_of(reason)))
        return;
    const job_ptr pools_reference(&claimed, false);
    if (outcome_of(reason) == outcome::expired)
        state.note_refusal(reason, claimed);
}

error_code refuse_late_job(core& state, const job& late) noexcept
{
    state.sched.count_late_arrival(late);
    state.note_refusal(errc::deadline_exceeded, late);
    return errc::deadline_exceeded;
}

void report_expiry(core& state, const job& late, error_code reason) noexcept
{
    state.apply(&scheduler::note_expiry, task_class::of(late).is_plain());
    state.note_refusal(reason, late);
}

bool run_if_queued(core& host, job& awaited)
{
    job_ptr reference(static_cast<job*>(host.apply(&scheduler::take_to_run, awaited)), false);
    if (!reference)
        return false;
    auto builder = job_builder(reference);
    run_on_caller(host, make_source(job_task_type, builder));
    return true;
}

void offer_heirs(core& state) noexcept
{
    for (scheduler::heir next; (next = state.apply(&scheduler::next_heir)).job;) {
        job_ptr heir(static_cast<job*>(next.job), false);
        const error_code refusal = go_on_with_permit(state, heir, next.deadline);
        if (heir)
            job::refuse(std::move(heir), refusal);
    }
}

} // namespace detail

void permit::release() noexcept
{
    const detail::core_ptr owner = std::exchange(owner_, nullptr);
    if (owner && owner->apply(&detail::scheduler::release_permit))
        detail::offer_heirs(*owner);
}

} // namespace spillway
