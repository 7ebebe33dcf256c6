// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/pool_clock.hpp>
#include <spillway/detail/request_terms.hpp>

namespace spillway::detail {

/// They live as long as `values`, or as the calling code's context.
const request_terms& terms_in(const context& values) noexcept;
const request_terms& current_terms() noexcept;

/// The context of a `with`.
context for_body(const request_options& given, const context& outer);

/// The context of a spawned coroutine: `outer` with one more value. Its handlers are known by
/// `where`, unless it has a label.
context for_spawn(const context& outer, context_key key, std::shared_ptr<const void> value,
                  std::source_location where);

/// The context of a call to a pool that has this clock: `outer` itself, if nothing changes.
context for_call(const request_options& given, context outer, pool_clock clock);

/// The same, for a call that nobody waits for.
context for_background_call(request_options given, pool_clock clock);

} // namespace spillway::detail
