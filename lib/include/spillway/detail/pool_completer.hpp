// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/erased_task.hpp>

namespace spillway::detail {

enum class occasion : unsigned char {
    task_returned, // on this thread, which may as well go on to the handler
    refusal,       // or cancellation; the news must not wait for a worker
    other,
};

/// Finds a thread for a completion that no executor will queue. It keeps `join()` waiting, and may
/// outlive the pool.
class SPILLWAY_DECL pool_completer
{
public:
    explicit pool_completer(core& target) noexcept;
    pool_completer(const pool_completer& other) noexcept;
    pool_completer(pool_completer&&) noexcept = default;
    ~pool_completer();

    /// Runs `source` once, and not inside the call that starts an operation.
    void complete(const task_source& source, occasion why) const;

private:
    core_ptr state_;
};

} // namespace spillway::detail
