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

void regulator::review() noexcept
{
    const auto change = owner_.apply(&scheduler::regulate, now(), owner_.run_time());
    if (change && owner_.fixed().on_limit_change)
        owner_.while_busy([&] { owner_.call_hook(owner_.fixed().on_limit_change, *change); });
}

} // namespace spillway::detail
