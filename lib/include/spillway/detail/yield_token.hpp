// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/system/error_code.hpp>

namespace spillway::detail {

/// Recognises a stackful coroutine's `yield_context`, whose header needs Boost.Context.
template <class Token>
concept yield_token =
    requires(Token token, boost::system::error_code code) { token[code].get_cancellation_state(); };

} // namespace spillway::detail
