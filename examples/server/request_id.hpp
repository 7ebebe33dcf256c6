// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context_slot.hpp>

#include <string>

namespace example {

/// Follows a request onto whichever pool works on it, and into the log.
inline spillway::context_slot<std::string> request_id;

} // namespace example
