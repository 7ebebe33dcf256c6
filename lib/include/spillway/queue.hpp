// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/policy.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace spillway {

/// How many tasks may wait for a worker, and what happens to the next one.
/// Made by `bounded`, `synchronous` or `unbounded`; there is no default.
class queue_options
{
public:
    queue_options() = delete; // set .queue: bounded(n, policy), synchronous(policy), unbounded()

    /// The most tasks: 0 for a synchronous queue, nothing for an unbounded one.
    std::optional<std::size_t> capacity() const noexcept { return capacity_; }

    /// The bound in time, if there is one.
    std::optional<duration> max_wait() const noexcept { return max_wait_; }

    const policy& when_full() const noexcept { return when_full_; }

private:
    friend SPILLWAY_DECL queue_options bounded(std::size_t capacity, policy when_full);
    friend SPILLWAY_DECL queue_options bounded(saturating_duration max_wait, policy when_full,
                                               std::size_t capacity);
    friend SPILLWAY_DECL queue_options synchronous(policy when_full);
    friend SPILLWAY_DECL queue_options unbounded();

    queue_options(std::optional<std::size_t> capacity, policy when_full) noexcept
        : capacity_(capacity), when_full_(std::move(when_full))
    {
    }

    std::optional<std::size_t> capacity_;
    std::optional<duration> max_wait_;
    policy when_full_;
};

/// At most `capacity` tasks wait. Memory is taken as they come, not in advance.
/// @throws std::invalid_argument if `capacity` is 0, or was a negative number.
SPILLWAY_DECL queue_options bounded(std::size_t capacity, policy when_full);

/// The pool is full when a new task would wait longer than `max_wait`, at the rate that it
/// measures, or when `capacity` tasks wait. Under `reject`, `discard` and `discard_oldest`, a
/// future or awaiter whose task has waited twice that long gets `errc::expired`. The largest
/// duration is no bound.
/// @throws std::invalid_argument if `max_wait` is not positive, and as the other `bounded`.
SPILLWAY_DECL queue_options bounded(saturating_duration max_wait, policy when_full,
                                    std::size_t capacity = 65'536);

/// No task waits: an idle worker takes it, or a new one does, or the pool is full.
SPILLWAY_DECL queue_options synchronous(policy when_full);

/// Any number of tasks wait, and the pool is never full.
SPILLWAY_DECL queue_options unbounded();

} // namespace spillway
