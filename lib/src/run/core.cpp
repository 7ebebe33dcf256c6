// SPDX-License-Identifier: BSL-1.0

#include "run/core.hpp"

#include "base/settings.hpp"
#include "run/outside_handler.hpp"
#include "run/pump.hpp"
#include "run/share_stats.hpp"

#include <spillway/cpu_count.hpp>
#include <spillway/detail/job.hpp>

#include <algorithm>

namespace spillway::detail {

static std::size_t processors()
{
    static const std::size_t count = available_cpus();
    return count;
}

core::core(pool& owner, options resolved, pool_form form)
    : reporter(std::move(resolved)),
      form(form),
      has_task_hooks(options_.before_task || options_.after_task),
      most_spinners(std::max<std::size_t>(processors() / 2, 1)),
      io(owner, *this),
      sched(*this, io, options_, form.is_held, processors(), pool_clock(form.is_manual)),
      threads(*this),
      keeper(form.is_manual ? manual_timekeeper() : make_timekeeper("spillway.time")),
      watch(std::in_place, *this),
      control(std::in_place, *this),
      owner_(&owner)
{
}

void core::detach_from_pool() noexcept
{
    owner_.store(nullptr, std::memory_order_release);
    watch.reset();
    control.reset();
    keeper.reset();
    if (manual)
        manual->maker.reset();
}

void core::refuse_to_block(const char* call) const
{
    throw std::logic_error(describe() + ": " + call +
                           " would block for ever, as a manual pool has no threads; call step(), "
                           "run_until_idle() or advance() first, or make this call in a task");
}

void intrusive_ptr_add_ref(core* state) noexcept
{
    state->references_.fetch_add(1, std::memory_order_relaxed);
}

void intrusive_ptr_release(core* state) noexcept
{
    if (state->references_.fetch_sub(1, std::memory_order_acq_rel) == 1)
        delete state;
}

worker* core::claim_polling_worker() const noexcept
{
    worker* const self = own_worker();
    if (!self || !self->shown.in_reactor.load(std::memory_order_relaxed) ||
        self->is_in_io_handler())
        return nullptr;
    if (this_thread.scope && !context::current().empty()) // a request's handler calls `poll()`
        return nullptr;
    self->ran_own_handler = true;
    return self;
}

void core::on_pump()
{
    if (worker* const self = claim_polling_worker())
        run_pump(*self);
    else
        run_pump_outside(*this);
}

void core::on_marker(std::uint64_t ticket)
{
    const bool is_alone = sched.begin_marker();
    worker* const self = claim_polling_worker();
    if (self && is_alone)
        run_marker(*self, ticket);
    else
        run_marker_outside(*this, ticket);
}

void core::on_probe() noexcept
{
    claim_polling_worker();
    apply(&scheduler::note_probe, now());
}

void core::note_failure(task_frame& frame) noexcept
{
    task_display* const shown = this_thread.display;
    if (shown && shown->meter().has_task())
        shown->meter().count_ending(outcome::failed);
    else if (frame.escaped == std::current_exception())
        labels.count_ending(label_of(frame.escaped_from), outcome::failed);
    if (form.is_held && pass_to_runner(std::current_exception())) {
        frame.ending = outcome::failed;
        frame.forget_escape();
    } else {
        report_task_failure(frame);
    }
}

void core::note_refusal(error_code reason, const job& refused) noexcept
{
    labels.count_refusal(refused.label());
    report_refusal(reason, refused);
}

void core::refuse_queued(const task_type& type, void* storage, errc reason) noexcept
{
    labels.count_refusal(type.label_of(storage));
    if (fixed().on_refusal)
        report_refusal(reason, type.context_of(storage));
    type.discard(storage, reason);
}

bool core::pass_to_runner(std::exception_ptr error) noexcept
try {
    if (!form.is_drop_in || (runners.load() == 0 && sched.is_run_by_workers()))
        return false;
    const bool is_first = failures.empty(); // after that, whoever will throw it decides
    failures.push(std::move(error));
    if (is_first || runners.load() == 0)
        apply(&scheduler::hold);
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

pool_stats core::stats()
{
    pool_stats s = sched.read(now());
    s.blocked = blocked.load(std::memory_order_relaxed);
    for (const timings& shard : timings_)
        shard.queue_wait.add_to(s.queue_wait);
    s.run_time = run_time();
    s.caller_run_time = guests.caller_run_time();
    s.by_label = labels.read();
    forks.find([&](const shelf& each) {
        s.forked += each.pushed();
        s.forks_queued += each.size();
        return false;
    });
    add_shares(sched.read_shares(), s);
    return s;
}

histogram core::run_time() const noexcept
{
    histogram total;
    for (const timings& shard : timings_)
        shard.run_time.add_to(total);
    return total;
}

options core::settings() const
{
    const std::lock_guard one_at_a_time(reconfiguring_);
    return options_;
}

bool core::reconfigure(const reconfiguration& change)
{
    std::unique_lock one_at_a_time(reconfiguring_);
    options next =
        resolve({.core_threads = change.core_threads ? change.core_threads : options_.core_threads,
                 .max_threads = change.max_threads ? change.max_threads : options_.max_threads,
                 .keep_alive = change.keep_alive.value_or(options_.keep_alive),
                 .queue = change.queue.value_or(options_.queue),
                 .growth = change.growth.value_or(options_.growth),
                 .reserved_threads = change.reserved_threads.value_or(options_.reserved_threads),
                 .core_threads_retire = options_.core_threads_retire,
                 .max_waiting = change.max_waiting.value_or(options_.max_waiting),
                 .permits = change.permits.value_or(options_.permits),
                 .max_queue_time = change.max_queue_time.value_or(options_.max_queue_time)},
                1);
    options_.core_threads = next.core_threads;
    options_.max_threads = next.max_threads;
    options_.keep_alive = next.keep_alive;
    options_.growth = next.growth;
    options_.reserved_threads = next.reserved_threads;
    options_.max_waiting = next.max_waiting;
    options_.permits = next.permits;
    options_.max_queue_time = next.max_queue_time;
    options_.queue = next.queue; // the old policy ends up in `next`, and is destroyed under no lock
    effects due;
    const bool has_heirs = sched.reconfigure(next, due);
    one_at_a_time.unlock();
    carry_out(*this, due);
    return has_heirs;
}

} // namespace spillway::detail
