// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <functional>
#include <stop_token>

namespace overload {

// One thread's way to a dependency. It blocks for one call of the given cost, and returns false if
// it was stopped first.
using connection = std::function<bool(double cost, const std::stop_token& stop)>;

// What the tasks call. Any thread may open a connection to it.
using dependency = std::function<connection()>;

} // namespace overload
