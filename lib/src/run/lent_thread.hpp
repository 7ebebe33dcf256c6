// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>

namespace spillway::detail {

struct worker;

/// While it lives, the calling thread counts as a worker of the pool, though it is not in the
/// roster.
///
/// The thread keeps one worker's state for each pool that it has run through an `io_context&`. The
/// hooks and `worker_local` values begin with its first loan, and end with the thread or the pool.
class lent_thread
{
public:
    explicit lent_thread(core& borrower);
    lent_thread(const lent_thread&) = delete;
    lent_thread& operator=(const lent_thread&) = delete;
    ~lent_thread();

    worker& self() const noexcept { return *self_; }

    /// For the pool's destructor: ends the calling thread's state, if it has any.
    static void end(core& borrower) noexcept;

private:
    worker* outer_;
    worker* self_;
    bool was_in_reactor_;
};

} // namespace spillway::detail
