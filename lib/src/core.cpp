// SPDX-License-Identifier: BSL-1.0

#include "core.hpp"

#include "platform/system.hpp"

#include <spillway/cpu_count.hpp>

#include <algorithm>

namespace spillway::detail {

static std::size_t processors()
{
    static const std::size_t count = available_cpus();
    return count;
}

core::core(pool& owner, boost::asio::io_context& io, options resolved, bool is_held)
    : reporter(std::move(resolved)),
      stamps_every_task_(options_.max_queue_time != duration::max()),
      does_io_(is_held),
      has_task_hooks_(options_.before_task || options_.after_task),
      owner_(&owner),
      reactor_(io, *this),

      starts_held_(is_held),
      processors_(processors()),
      creator_niceness_(platform::niceness_of_this_thread()),
      timekeeper_(shared_timekeeper())
{
    watchdog_.emplace(
        timekeeper_, [](void* self) noexcept { static_cast<core*>(self)->watch(); }, this);
    apply_limits();
    reactor_.retain();
    await_run_through_base();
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

} // namespace spillway::detail
