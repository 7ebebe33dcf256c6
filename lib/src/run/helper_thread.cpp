// SPDX-License-Identifier: BSL-1.0

#include "run/helper_thread.hpp"

#include "run/core.hpp"
#include "system/service_thread.hpp"

namespace spillway::detail {
namespace {

thread_local constinit const core* helped_here = nullptr;

} // namespace

void start_helper_thread(core& state, const char* name, std::function<void()> body)
{
    const auto count_out = [](core* helped) {
        helped->helper_threads.fetch_sub(1, std::memory_order_release);
        intrusive_ptr_release(helped);
    };
    intrusive_ptr_add_ref(&state);
    state.helper_threads.fetch_add(1, std::memory_order_relaxed);
    std::unique_ptr<core, decltype(count_out)> counted(&state, count_out);
    start_service_thread(name, [counted = std::move(counted), body = std::move(body)]() mutable {
        helped_here = counted.get();
        counted->guard(std::exchange(body, nullptr));
        counted.reset();
    }).detach();
}

void await_helper_threads(core& state) noexcept
{
    const int own = helped_here == &state ? 1 : 0;
    for (unsigned round = 0; state.helper_threads.load(std::memory_order_acquire) > own;)
        back_off(round++);
}

} // namespace spillway::detail
