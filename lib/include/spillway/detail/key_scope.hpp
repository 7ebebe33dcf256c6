// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

namespace spillway::detail {

struct key_line;

/// Records, while it lives, that the calling thread runs a task of a key or a strand.
class SPILLWAY_DECL key_scope
{
public:
    explicit key_scope(const key_line& line) noexcept;
    key_scope(const key_scope&) = delete;
    key_scope& operator=(const key_scope&) = delete;
    ~key_scope();

    static bool is_inside(const key_line& line) noexcept;

private:
    const key_line* const line_;
    const key_scope* const outer_;
};

} // namespace spillway::detail
