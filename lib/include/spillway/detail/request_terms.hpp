// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/deadline.hpp>
#include <spillway/detail/config.hpp>

#include <memory>
#include <optional>

namespace spillway::detail {

/// What follows a request from pool to pool, as one value in its context.
struct request_terms
{
    static constexpr context_key key = 0; // `new_context_key` never gives it

    time_point deadline = never;
};

/// How a `with` or a call changes them.
struct request_options
{
    std::optional<spillway::deadline> deadline;
    bool drops_deadline = false;
};

/// The terms that the calling code would have under `given`.
SPILLWAY_DECL std::shared_ptr<const request_terms>
current_terms_under(const request_options& given);

/// The current context, for a call that nobody waits for, and which so inherits no deadline.
SPILLWAY_DECL context background_context();
SPILLWAY_DECL context background_context(request_options given);
context without_deadline(context values);

} // namespace spillway::detail
