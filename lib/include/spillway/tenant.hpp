// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace spillway {

namespace detail {

struct tenant_name
{
    std::string text;
    std::size_t hash = 0;
    unsigned weight = 1;
};

/// Null for work that has no tenant.
using tenant_ptr = std::shared_ptr<const tenant_name>;

} // namespace detail

class call_options;

/// Whose work it is. Within a priority, tenants share the workers' time in proportion to their
/// weights, and the one with the most queued meets a full pool's policy. Work that has no tenant
/// counts as one more. For `with`, or for one call. Cheap to copy.
class SPILLWAY_DECL tenant
{
public:
    static constexpr std::size_t longest_name = 1024;
    static constexpr unsigned largest_weight = 10'000;

    /// `name` may hold any bytes; an empty one stands for no tenant. If the calls of one tenant
    /// give different weights, the latest counts.
    /// @throws std::invalid_argument if `name` is longer than `longest_name`, or `weight` is 0 or
    /// above `largest_weight`.
    explicit tenant(std::string_view name, unsigned weight = 1);

    std::string_view name() const noexcept { return name_ ? name_->text : std::string_view(); }

private:
    friend call_options;

    detail::tenant_ptr name_;
};

/// The name of the calling code's tenant; empty if it has none. It lives as long as the task or the
/// `with` that it came from.
SPILLWAY_DECL std::string_view current_tenant() noexcept;

} // namespace spillway
