// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/time.hpp>

#include <exception>
#include <string>
#include <string_view>

namespace spillway::detail {

/// `text` with control characters and invalid UTF-8 as `\xNN`, so that it cannot forge a line or
/// steer a terminal.
SPILLWAY_DECL std::string printable(std::string_view text);

/// Printable, in quotes, and with no quote that could end it early.
SPILLWAY_DECL std::string quoted(std::string_view text);

/// `pool "name"`.
SPILLWAY_DECL std::string pool_label(std::string_view name);

/// A duration to three figures, such as `2.5ms`.
SPILLWAY_DECL std::string rounded_text(duration span);

/// What an exception of any type has to say.
SPILLWAY_DECL std::string message_of(const std::exception_ptr& error);

} // namespace spillway::detail
