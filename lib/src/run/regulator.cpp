// SPDX-License-Identifier: BSL-1.0

#include "run/regulator.hpp"

#include "run/core.hpp"

namespace spillway::detail {

regulator::regulator(core& owner) noexcept
    : owner_(owner),
      alarm_(
          owner.keeper, [](void* self) noexcept { static_cast<regulator*>(self)->review(); }, this)
{
}

// No task runs while the manual clock moves, so one review at the end of that is enough.
void regulator::review_by(time_point time) noexcept
{
    alarm_.ring_by(owner_.form.is_manual ? std::max(time, end_of_advance()) : time);
}

void regulator::review() noexcept
{
    const auto change = owner_.apply(&scheduler::regulate, owner_.now(), owner_.run_time());
    if (change && owner_.fixed().on_limit_change)
        owner_.while_busy([&] { owner_.call_hook(owner_.fixed().on_limit_change, *change); });
}

} // namespace spillway::detail
