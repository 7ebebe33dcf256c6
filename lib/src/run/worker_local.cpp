// SPDX-License-Identifier: BSL-1.0

#include "run/core.hpp"
#include "run/lent_thread.hpp"
#include "run/teardown.hpp"

#include <spillway/worker_local.hpp>

namespace spillway::detail {

erased_worker_local::erased_worker_local(const pool& owner, local_factory make)
    : owner_(&core::of(owner)), make_(std::make_shared<local_factory>(std::move(make)))
{
}

erased_worker_local::~erased_worker_local()
{
    make_.reset();
    if (!is_orphaned(*owner_))
        owner_->apply(&scheduler::ask_workers_to_tidy);
}

void* erased_worker_local::get() const
{
    if (owner_->own_worker())
        return this_thread.self->locals.borrow(make_);
    if (!owner_->owner() || !owner_->io.runs_on_this_thread())
        throw std::logic_error(owner_->describe() +
                               ": a worker_local was used on a thread that is not one of its "
                               "workers, as happens under caller_runs and spill_to");
    const task_frame frame(owner_.get());
    return lent_thread(*owner_).self().locals.borrow(make_);
}

} // namespace spillway::detail
