// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/reporter.hpp"

#include <exception>

namespace spillway::detail {

/// What is reported for an exception that leaves a coroutine after its deadline: `refused` with
/// `errc::deadline_exceeded`, in which the exception is nested if it says anything more.
std::exception_ptr as_late_error(const std::exception_ptr& error) noexcept;

/// `refused` for an `errc`, and otherwise a `system_error`. It names the pool.
std::exception_ptr as_exception(boost::system::error_code reason, const reporter& pool) noexcept;

/// Whether it is a `system_error` with that code.
bool has_code(const std::exception_ptr& error, boost::system::error_code code) noexcept;

/// Whether it says only that a task was cancelled or interrupted.
bool is_mere_cancellation(const std::exception_ptr& error) noexcept;

} // namespace spillway::detail
