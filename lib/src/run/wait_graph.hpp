// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/thread_state.hpp"

#include <spillway/detail/core_ptr.hpp>

#include <boost/intrusive/list_hook.hpp>

#include <utility>

namespace spillway::detail {

/// Records, while it lives, that the calling thread runs a task for which another may wait.
class awaited_task
{
public:
    explicit awaited_task(const void* identity) noexcept
        : identity(identity), outer(std::exchange(this_thread.awaited, this))
    {
    }
    awaited_task(const awaited_task&) = delete;
    awaited_task& operator=(const awaited_task&) = delete;
    ~awaited_task() { this_thread.awaited = outer; }

    const void* const identity;
    const awaited_task* const outer;
};

/// Records, while it lives, that the calling thread waits for a pool. It does nothing unless the
/// thread is a worker, as only workers can be waited for in turn.
class wait_edge : public boost::intrusive::list_base_hook<>
{
public:
    enum need : unsigned char {
        any_worker,   // as for room, or for a task that is still queued
        every_worker, // as for a join
    };

    /// `task` is the identity of the one task that is waited for, if there is one.
    wait_edge(const core& awaited, need who, const void* task = nullptr) noexcept;
    wait_edge(const wait_edge&) = delete;
    wait_edge& operator=(const wait_edge&) = delete;
    ~wait_edge();

    /// The calling worker's pool, or null.
    core* from() const noexcept { return from_; }

    /// Whether this wait can never end, because all who could end it wait in turn for this worker.
    bool closes_cycle() noexcept;

private:
    class search;

    enum class verdict : unsigned char {
        unknown,
        stuck,
        will_end,
    };

    bool runs(const void* task) const noexcept;

    core* from_;
    const awaited_task* running_ = this_thread.awaited;
    const core* to_;
    const void* task_;
    need need_;
    verdict verdict_ = verdict::unknown;
};

} // namespace spillway::detail
