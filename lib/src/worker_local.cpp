// SPDX-License-Identifier: BSL-1.0

#include "core.hpp"

#include <spillway/worker_local.hpp>

namespace spillway::detail {

void* worker_value(const pool& owner, context_key key,
                   const std::function<std::shared_ptr<void>()>& make)
{
    const core& state = core::of(owner);
    if (!state.is_own_worker())
        throw std::logic_error(state.describe() +
                               ": a worker_local was used on a thread that is not one of its "
                               "workers, as happens under caller_runs and spill_to");
    auto& locals = this_thread.self->locals;
    for (const auto& [known, value] : locals) {
        if (known == key)
            return value.get();
    }
    auto made = make(); // it may add other values
    return locals.emplace_back(key, std::move(made)).second.get();
}

} // namespace spillway::detail
