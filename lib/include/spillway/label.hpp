// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/task_label.hpp>

#include <cstddef>
#include <string_view>

namespace spillway {

class call_options;

/// What kind of work it is, for statistics and `pool::running`. For `with`, or for one call. A task
/// that has none is known by the file and line of its call. Cheap to copy.
class SPILLWAY_DECL label
{
public:
    static constexpr std::size_t longest_name = 256;

    /// `name` may hold any bytes; an empty one takes the request's label away.
    /// @throws std::invalid_argument if `name` is longer than `longest_name`.
    explicit label(std::string_view name);

    std::string_view name() const noexcept { return name_ ? name_->text : std::string_view(); }

private:
    friend call_options;

    detail::label_ptr name_;
};

/// The calling code's `label`; empty if it has none. It lives as long as the task or the `with`
/// that it came from.
SPILLWAY_DECL std::string_view current_label() noexcept;

} // namespace spillway
