// SPDX-License-Identifier: BSL-1.0
#pragma once

namespace spillway::detail {

/// The library's own way into its public classes. It is defined in the compiled core.
struct access;

} // namespace spillway::detail
