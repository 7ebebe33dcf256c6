// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <exception>
#include <string_view>

namespace example {

/// Sends Boost.Log's records to standard error, each with its request's id if it has one.
void start_logging();

void log_info(std::string_view message);
void log_error(std::string_view message);

/// Does nothing if `error` is null, so it serves as a coroutine's completion handler.
void log_exception(const std::exception_ptr& error);

} // namespace example
