// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <functional>

namespace spillway {

class pool;

/// Calls `visit` for each pool of the process, oldest first. Names need not be unique.
///
/// Until it returns, other threads that make or destroy a pool wait, so `visit` should be brief,
/// must not destroy a pool, and must not keep the reference.
SPILLWAY_DECL void for_each_pool(const std::function<void(pool&)>& visit);

} // namespace spillway
