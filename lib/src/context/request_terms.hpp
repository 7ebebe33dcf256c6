// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/request_terms.hpp>

namespace spillway::detail {

/// They live as long as `values`.
const request_terms& terms_in(const context& values) noexcept;

/// `values` itself, if `given` changes nothing.
context under(const request_options& given, context values);

} // namespace spillway::detail
