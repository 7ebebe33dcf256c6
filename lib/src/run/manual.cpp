// SPDX-License-Identifier: BSL-1.0

#include "run/manual.hpp"

#include "base/settings.hpp"
#include "run/core.hpp"

#include <spillway/detail/text.hpp>

#include <stdexcept>

namespace spillway::detail {

namespace {

// Returns whether a handler ran.
bool poll_manually(core& state)
try {
    const context_scope cleared{context()};
    const std::lock_guard one_at_a_time(state.manual->turn);
    advance_manual_clock({}); // an alarm may have been set for this very time
    return state.manual->do_chores(false) || state.io.poll_one();
} catch (...) {
    state.report(std::current_exception());
    return true;
}

bool step_until(core& state, time_point deadline)
{
    const manual_driver driver;
    const std::uint64_t before = state.outside_runs.load();
    while (!has_passed(deadline) && poll_manually(state)) {
        if (state.outside_runs.load() != before)
            return true;
    }
    state.apply(&scheduler::take_over); // finds a `stop()` through an `io_context&`
    return false;
}

} // namespace

bool step(core& state)
{
    return step_until(state, never);
}

std::size_t run_until_idle(core& state, time_point deadline)
{
    std::size_t tasks = 0;
    while (step_until(state, deadline))
        ++tasks;
    return tasks;
}

void end_chores(core& state) noexcept
{
    const context_scope cleared{context()};
    while (state.manual->do_chores(true)) {
    }
}

void advance(core& state, duration span)
{
    if (span < duration::zero())
        throw_invalid("advance", '-' + rounded_text(-std::max(span, -duration::max())),
                      "is negative");
    if (span > manual_epoch + std::chrono::years(100) - manual_now())
        throw_invalid("advance", rounded_text(span), "takes the manual clock past 100 years");

    const manual_driver driver;
    const context_scope cleared{context()};
    if (!advance_manual_clock(span))
        throw std::logic_error(state.describe() +
                               ": advance() was called from a hook that another advance() runs");
}

} // namespace spillway::detail
