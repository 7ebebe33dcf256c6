// SPDX-License-Identifier: BSL-1.0
#pragma once

namespace spillway::detail {

/// @throws std::logic_error before `install_opentelemetry`.
void require_context_storage();

} // namespace spillway::detail
