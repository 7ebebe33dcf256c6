// SPDX-License-Identifier: BSL-1.0

#include "base/thread_state.hpp"

#include <spillway/detail/key_scope.hpp>

#include <utility>

namespace spillway::detail {

key_scope::key_scope(const key_line& line) noexcept
    : line_(&line), outer_(std::exchange(this_thread.key, this))
{
}

key_scope::~key_scope()
{
    this_thread.key = outer_;
}

bool key_scope::is_inside(const key_line& line) noexcept
{
    const key_scope* scope = this_thread.key;
    while (scope && scope->line_ != &line)
        scope = scope->outer_;
    return scope != nullptr;
}

} // namespace spillway::detail
