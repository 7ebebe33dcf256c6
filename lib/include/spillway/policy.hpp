// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/plain_function.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/task.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <memory>
#include <stdexcept>

namespace spillway {

class pool;

namespace detail {
struct policy_target;
} // namespace detail

/// What happens to new work when a pool is full. Use the constants and functions below.
class policy
{
public:
    enum class kind : unsigned char {
        caller_runs,
        wait_for_room,
        wait_for_room_up_to,
        spill_to,
        reject,
        discard,
        discard_oldest,
        hand_to,
    };

    /// For the kinds that take no argument.
    /// @throws std::invalid_argument for the others.
    constexpr explicit policy(kind type) : type_(type)
    {
        if (type == kind::wait_for_room_up_to || type == kind::spill_to || type == kind::hand_to)
            throw std::invalid_argument("spillway: this kind of policy needs an argument");
    }

    kind type() const noexcept { return type_; }

    /// The limit of `wait_for_room_up_to`; `duration::max()` for every other policy.
    duration wait_limit() const noexcept { return wait_limit_; }

    /// The policy's name as it is written in code.
    SPILLWAY_DECL const char* name() const noexcept;

private:
    friend detail::policy_target;

    kind type_;
    duration wait_limit_ = duration::max();
    std::shared_ptr<const detail::policy_target> target_;
};

/// The calling thread runs the task; a coroutine suspends instead.
inline const policy caller_runs{policy::kind::caller_runs};

/// The calling thread waits, or the coroutine suspends, in order of arrival.
inline const policy wait_for_room{policy::kind::wait_for_room};

/// The call is refused with `errc::full`.
inline const policy reject{policy::kind::reject};

/// The new task is dropped, and its future or awaiter gets `errc::dropped`.
inline const policy discard{policy::kind::discard};

/// The oldest queued task from the pool's own calls is dropped; if there is none, the new one is.
inline const policy discard_oldest{policy::kind::discard_oldest};

/// As `wait_for_room`, but refused with `errc::full` after `limit`.
/// @throws std::invalid_argument if `limit` is negative.
SPILLWAY_DECL policy wait_for_room_up_to(saturating_duration limit);

/// The task goes to `target`, which must outlive the pool. It is never spilled a second time.
/// @throws std::invalid_argument if `target` is empty.
SPILLWAY_DECL policy spill_to(const boost::asio::any_io_executor& target);

/// `handler(task, pool&)` gets the task and the pool that refused it, on the calling thread and
/// under no lock. If it throws, the exception goes to the pool's error handler.
/// @throws std::invalid_argument if `handler` is empty.
SPILLWAY_DECL policy hand_to(detail::plain_function<task, pool&> handler);

} // namespace spillway
