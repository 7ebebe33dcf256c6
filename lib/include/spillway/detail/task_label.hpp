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

/// Their label, and the place of the spawn that they descend from. `values` are not empty, and must
/// outlive the result.
SPILLWAY_DECL task_label label_in(const context& values) noexcept;

inline task_label label_of(const context& values) noexcept
{
    return values.empty() ? task_label() : label_in(values);
}

/// Of a call that is made at `where`.
inline task_label label_of(const context& values, std::source_location where) noexcept
{
    return {label_of(values).name, where};
}

} // namespace spillway::detail
