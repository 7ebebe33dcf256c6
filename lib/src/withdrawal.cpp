// SPDX-License-Identifier: BSL-1.0

// How a job leaves the queue other than through a worker.

#include "core.hpp"
#include "job_chain.hpp"

#include <boost/asio/error.hpp>

namespace spillway::detail {

void core::note_removed(job& queued, released_waiters& released) noexcept
{
    queued.is_queued_ = false;
    if (queued.waiter_)
        release(*queued.waiter_, released);
}

// Returns the queue's reference, or null if the job is no longer there.
job_ptr core::take_out(job& queued, released_waiters& released) noexcept
{
    if (!queued.is_queued_ || !queue_.remove(queued.place_))
        return nullptr;
    note_removed(queued, released);
    return {&queued, false};
}

// If the job is not found, whoever has it loses the claim and counts it.
void core::withdraw(job& claimed, error_code reason) noexcept
{
    job_ptr reference;
    released_waiters released;
    door_lock lock(door_);
    if (claimed.origin_ == this && claimed.permit_waiter_) {
        reference = {&claimed, false};
        ++not_queued_;
        release(*claimed.permit_waiter_, released);
    } else if (claimed.host_.load(std::memory_order_relaxed) == this) {
        reference = take_out(claimed, released);
    }
    if (!reference)
        return;
    ++ended_[outcome_of(reason)];
    admit_waiters(released);
    settle(lock);
    lock.unlock();
    if (reason == errc::expired)
        report_refusal(reason, claimed);
}

void core::run_if_queued(job& awaited)
{
    released_waiters released;
    door_lock lock(door_);
    job_ptr reference = take_out(awaited, released);
    if (!reference)
        return;
    admit_waiters(released);
    auto builder = [&](void* storage) {
        released.tell();
        ::new (storage) job*(reference.detach());
    };
    run_outside_queue(lock, make_source(job_task_type, builder));
}

void core::abort_jobs(door_lock& lock) noexcept
{
    job_chain aborted;
    queue_.remove_jobs([&](job* removed) { aborted.push({removed, false}); });

    released_waiters released;
    aborted.for_each([&](job& removed) {
        note_removed(removed, released);
        ++aborted_jobs_;
        ++ended_[outcome::cancelled];
    });
    admit_waiters(released);

    lock.unlock();
    released.tell();
    while (job_ptr next = aborted.pop())
        job::refuse(std::move(next), boost::asio::error::operation_aborted);
    lock.lock();
}

} // namespace spillway::detail
