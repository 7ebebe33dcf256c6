// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "http.hpp"

#include <spillway/call_options.hpp>

#include <optional>

namespace example {

/// What `X-Tenant` and `X-Priority` say; nothing if the request has neither. They are believed, so
/// only a proxy that sets them itself may reach the server.
/// @throws std::invalid_argument naming the header and what is wrong with it.
std::optional<spillway::call_options> terms_of(const request& asked);

} // namespace example
