// SPDX-License-Identifier: BSL-1.0
#pragma once

// What the server says about itself, where the pools' health is not the whole truth.

#include "http.hpp"

namespace example {

bool is_health_check(const request& asked);

/// 503 for a health check, so that a balancer turns away before the port closes.
asio::awaitable<response> say_stopping();

/// 503 for any other request on a connection over the limit.
asio::awaitable<response> say_too_many_connections();

} // namespace example
