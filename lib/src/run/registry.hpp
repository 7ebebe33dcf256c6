// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/registry.hpp>

namespace spillway::detail {

void register_pool(pool& added);
void unregister_pool(pool& removed) noexcept;

} // namespace spillway::detail
