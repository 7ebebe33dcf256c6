// SPDX-License-Identifier: BSL-1.0

#include <spillway/detail/link_check.hpp>

namespace spillway::detail {

#define SPILLWAY_DEFINE(macro)                                                                     \
    void library_differs_in_##macro(value_of_##macro) noexcept {}

SPILLWAY_SHARED_SETTINGS(SPILLWAY_DEFINE, SPILLWAY_DEFINE)

#undef SPILLWAY_DEFINE

} // namespace spillway::detail
