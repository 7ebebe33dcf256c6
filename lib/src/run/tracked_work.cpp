// SPDX-License-Identifier: BSL-1.0

// Work that keeps `join()` waiting.

#include "run/core.hpp"

namespace spillway::detail {
namespace {

// Not inlined, so that the usual paths save no registers.
BOOST_NOINLINE void add_shared_work(core& state) noexcept
{
    if (!state.sched.try_add_work())
        state.apply(&scheduler::add_work);
}

BOOST_NOINLINE void subtract_shared_work(core& state, std::size_t units) noexcept
{
    if (!state.sched.try_subtract_work(units))
        state.apply(&scheduler::subtract_work, units);
}

} // namespace

void core::work_started() noexcept
{
    if (worker* const self = own_worker(); self && self->spare_work > 0)
        --self->spare_work;
    else
        add_shared_work(*this);
}

void core::work_finished() noexcept
{
    if (worker* const self = own_worker())
        ++self->spare_work;
    else
        subtract_shared_work(*this, 1);
}

void core::flush_work(worker& self) noexcept
{
    while (self.spare_work > 0) // the effects may end more
        subtract_shared_work(*this, std::exchange(self.spare_work, 0));
}

void work_started(pool& target) noexcept
{
    core::of(target).work_started();
}

void work_finished(pool& target) noexcept
{
    core::of(target).work_finished();
}

} // namespace spillway::detail
