// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstddef>
#include <functional>

namespace bench {

// Returns how many times any thread took memory from the heap while `body` ran.
std::size_t count_allocations(const std::function<void()>& body);

} // namespace bench
