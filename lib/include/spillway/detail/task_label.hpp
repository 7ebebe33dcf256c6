// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>

#include <cstddef>
#include <memory>
#include <source_location>
#include <string>

namespace spillway::detail {

struct label_name
{
    std::string text;
    std::size_t hash = 0;
};

/// Null for work that has no `label`.
using label_ptr = std::shared_ptr<const label_name>;

/// What a task is known by: its label, or else the place of its call. It may have neither.
struct task_label
{
    const label_name* name = nullptr;
    std::source_location where = {};
};

/// Null if they have none. It lives as long as `values`, which are not empty.
SPILLWAY_DECL const label_name* label_in(const context& values) noexcept;

inline task_label label_of(const context& values, std::source_location where) noexcept
{
    return {values.empty() ? nullptr : label_in(values), where};
}

} // namespace spillway::detail
