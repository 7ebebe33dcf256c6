// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/plain_function.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/policy.hpp>
#include <spillway/task.hpp>

#include <cstddef>

namespace spillway {

struct retry_options
{
    /// How many more times a refused task is offered.
    std::size_t attempts = 5;

    /// The pause before the first retry. It doubles each time, up to `max_delay`.
    saturating_duration first_delay = std::chrono::milliseconds(10);
    saturating_duration max_delay = std::chrono::seconds(1);

    /// The most tasks that may be pausing at once. Further ones are given up at once.
    std::size_t max_pending = 1024;
};

/// A policy that offers a refused task again after a pause, without holding its caller up.
///
/// `give_up` gets the task when the attempts are used up, or the pool closes or is destroyed. It
/// usually runs on a thread that the pool keeps for retries, and further retries wait for it.
/// `join()` waits for pausing tasks.
/// @throws std::invalid_argument naming the field and the value, or if `give_up` is empty.
SPILLWAY_DECL policy retry(const retry_options& settings, detail::plain_function<task> give_up);

} // namespace spillway
