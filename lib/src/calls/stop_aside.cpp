// SPDX-License-Identifier: BSL-1.0

#include "calls/stop_aside.hpp"

#include "calls/side_thread.hpp"
#include "run/core.hpp"
#include "run/helper_thread.hpp"
#include "run/teardown.hpp"

namespace spillway::detail {

void request_stop_aside(core& state, std::stop_source source) noexcept
{
    if (!source.stop_possible())
        return;
    if (state.form.is_manual)
        return static_cast<void>(source.request_stop());
    const auto request = [source]() mutable { source.request_stop(); };
    try {
        return start_helper_thread(state, "spillway.stop", request);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the side loop needs no thread
    }
    bool is_handed_on = false;
    state.guard([&] {
        is_handed_on = visit_unless_stopped(state, [&](pool& owner) {
            side_thread::loop_of(owner)->deliver(pool_completer(state), request);
        });
    });
    if (!is_handed_on)
        source.request_stop();
}

} // namespace spillway::detail
