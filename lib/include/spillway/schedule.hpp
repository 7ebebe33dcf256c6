// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/plain_function.hpp>
#include <spillway/detail/time.hpp>

#include <memory>
#include <source_location>
#include <utility>

namespace spillway {

class pool;

namespace detail {
class schedule;
}

/// Refers to a delayed or periodic task. Destroying it does not cancel the task, and it may
/// outlive the pool.
///
/// A run that falls due is new work. It waits for room whatever the policy and `max_waiting`, and
/// what it throws goes to the error handler. `join()` waits for a scheduled task, and closing the
/// pool ends it.
class SPILLWAY_DECL scheduled_task
{
public:
    scheduled_task() = default;

    /// No run starts after this returns; one that has started finishes. Safe from any thread, and
    /// from the task itself, but not while the pool is being destroyed.
    void cancel() const;

private:
    friend detail::schedule;

    explicit scheduled_task(std::weak_ptr<detail::schedule> state) : state_(std::move(state)) {}

    std::weak_ptr<detail::schedule> state_;
};

/// Runs `function` once, after `delay`, in the caller's context. If it cannot, as when the pool
/// closes first, the error handler is told why.
/// @throws refused if the pool is closed; `std::invalid_argument` if `function` is empty.
SPILLWAY_DECL scheduled_task
schedule_after(pool& target, saturating_duration delay, detail::plain_function<> function,
               std::source_location where = std::source_location::current());

/// Runs `function` after `period`, twice `period`, and so on. Runs never overlap: times that pass
/// during a long run are skipped, not made up for, as is a run that expires. Each starts with an
/// empty context; to give it one, use `bind_context`.
/// @throws As `schedule_after`; `std::invalid_argument` if `period` is not positive.
SPILLWAY_DECL scheduled_task
schedule_at_fixed_rate(pool& target, saturating_duration period, detail::plain_function<> function,
                       std::source_location where = std::source_location::current());

/// Runs `function` after `delay`, and again `delay` after each run has ended. The context is as for
/// `schedule_at_fixed_rate`.
/// @throws As `schedule_at_fixed_rate`.
SPILLWAY_DECL scheduled_task schedule_with_fixed_delay(
    pool& target, saturating_duration delay, detail::plain_function<> function,
    std::source_location where = std::source_location::current());

} // namespace spillway
