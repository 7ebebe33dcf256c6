// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>

namespace spillway::detail {

/// The scheduler only counts references to its owner. These tests do not link the real one.
class core
{
public:
    int references = 0;
};

} // namespace spillway::detail
