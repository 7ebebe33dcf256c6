// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/deadline.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/task_label.hpp>
#include <spillway/priority.hpp>
#include <spillway/tenant.hpp>

#include <atomic>
#include <memory>
#include <optional>

namespace spillway {
class pool;
}

namespace spillway::detail {

struct key_line;

/// What follows a request from pool to pool, as one value in its context.
struct request_terms
{
    static constexpr context_key key = 0; // `new_context_key` never gives it

    time_point deadline = never;
    priority rank = priority::normal;
    tenant_ptr tenant = {};
    label_ptr label = {};

    /// The key that a spawned coroutine holds, until it ends. No call inherits this.
    std::shared_ptr<const std::atomic<const key_line*>> own_key = {};
};

/// How a `with` or a call changes them.
struct request_options
{
    std::optional<spillway::deadline> deadline = {};
    bool drops_deadline = false;
    std::optional<priority> rank = {};
    std::optional<tenant_ptr> tenant = {};
    std::optional<label_ptr> label = {};
};

/// Set once any request of the process has had a priority or a tenant.
SPILLWAY_DECL extern std::atomic<bool> has_ordered_requests;

/// The terms that the calling code would have under `given`.
SPILLWAY_DECL std::shared_ptr<const request_terms>
current_terms_under(const request_options& given);

/// The current context, for a call that nobody waits for, and which so inherits no deadline.
SPILLWAY_DECL context background_context();
SPILLWAY_DECL context background_context(const call_options& call, const pool& target);
context without_deadline(context values);

} // namespace spillway::detail
