// SPDX-License-Identifier: BSL-1.0

#include "core.hpp"

#include <spillway/worker_local.hpp>

namespace spillway::detail {

erased_worker_local::erased_worker_local(const pool& owner, local_factory make)
    : owner_(&core::of(owner)), make_(std::make_shared<local_factory>(std::move(make)))
{
}

erased_worker_local::~erased_worker_local()
{
    make_.reset();
    owner_->ask_workers_to_tidy();
}

void* erased_worker_local::get() const
{
    if (!owner_->is_own_worker())
        throw std::logic_error(owner_->describe() +
                               ": a worker_local was used on a thread that is not one of its "
                               "workers, as happens under caller_runs and spill_to");
    return this_thread.self->locals.borrow(make_);
}

void core::ask_workers_to_tidy() noexcept
{
    door_lock lock(door_);
    if (phase_ != phase::running)
        return;
    for (worker& member : crew_)
        member.must_tidy.store(true, std::memory_order_release);
    is_tidying_ = true;
    watch_soon();
    wake(lock, sleepers_.pick_seated());
    wake_parked(lock);
}

void core::tidy(worker& self) noexcept
{
    if (self.must_tidy.exchange(false, std::memory_order_acquire))
        self.locals.drop_orphans();
}

// Asio chooses who gets a kick, so the others stay out of the reactor until each has had one.
bool core::awaits_tidying() noexcept
{
    is_tidying_ = is_tidying_ && std::ranges::any_of(crew_, [](const worker& member) {
                      return member.is_seated && member.must_tidy.load(std::memory_order_relaxed) &&
                             !member.in_io_handler.load(std::memory_order_relaxed);
                  });
    return is_tidying_ && !probe_is_late_;
}

} // namespace spillway::detail
