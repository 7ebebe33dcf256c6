// SPDX-License-Identifier: BSL-1.0
#pragma once

namespace spillway::detail {

/// Says that this thread is inside an `async_*` call, where no handler may run.
class initiation_scope
{
public:
    initiation_scope() noexcept { ++depth; }
    initiation_scope(const initiation_scope&) = delete;
    initiation_scope& operator=(const initiation_scope&) = delete;
    ~initiation_scope() { --depth; }

    static bool is_open() noexcept { return depth > 0; }

private:
    static inline thread_local constinit unsigned depth = 0;
};

} // namespace spillway::detail
