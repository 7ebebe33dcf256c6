// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>

#include <stdexcept>
#include <string>

namespace spillway {

/// Why a pool refused a task.
enum class errc {
    full = 1,          ///< No worker, queue place or permit was free.
    closed,            ///< The pool takes no new work.
    expired,           ///< The task waited longer than its limit on time in the queue.
    dropped,           ///< A policy discarded the task.
    deadline_exceeded, ///< The deadline has passed, or would have before the task could finish.
};

/// The category of `errc`.
SPILLWAY_DECL const boost::system::error_category& refusal_category() noexcept;

inline boost::system::error_code make_error_code(errc reason) noexcept
{
    return {static_cast<int>(reason), refusal_category()};
}

/// A refusal as an exception. `code()` is an `errc`. The task did not run, unless a deadline
/// has stopped a coroutine or ended a call with `leave_running`.
class SPILLWAY_DECL refused : public boost::system::system_error
{
public:
    using system_error::system_error;
};

/// What the error handler gets when the trouble is the pool's own and not a task's.
class SPILLWAY_DECL incident : public std::runtime_error
{
public:
    enum class cause {
        thread_not_started,    ///< Reported once for a run of failures; the pool keeps trying.
        could_not_refuse,      ///< A handler met a refusing policy. Reported once for a pool.
        tasks_abandoned,       ///< The destructor destroyed tasks that had not run.
        flooded_while_stopped, ///< Handlers pile up in a stopped pool. Reported once for a stop.
    };

    incident(cause why, const std::string& message) : runtime_error(message), why_(why) {}

    cause why() const noexcept { return why_; }

private:
    cause why_;
};

} // namespace spillway

namespace boost::system {

template <>
struct is_error_code_enum<spillway::errc> : std::true_type
{
};

} // namespace boost::system
