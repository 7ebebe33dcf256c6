// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "timekeeper.hpp"
#include "worker.hpp"

#include <spillway/detail/job.hpp>

#include <boost/system/error_code.hpp>

#include <cstdint>
#include <optional>

namespace spillway::detail {

/// A producer that waits for room or for a permit. Guarded by the door.
///
/// One that waits for room has its task in the queue already, over the bound, so it keeps its turn
/// whatever comes after it. It only waits to be told that the task is now within the bound.
struct waiter
{
    list_hook hook;
    bool waiting = false;
    bool wants_permit = false;
    job* owner = nullptr; // null for a handler; a counted reference if it wants a permit
    std::uint64_t ticket = 0;
    std::uint64_t allowance = 0;    // how far over the bound it may be let in
    std::uint64_t alert_ticket = 0; // workers look for room for it from this task on

    // A thread's waiter is on its stack. An operation's is on the heap, and is freed on release.
    bool is_thread = false;
    event released;
    boost::system::error_code refusal;

    core_ptr at;
    time_point deadline = never;
    std::optional<alarm> time_limit;
};

using waiter_list = intrusive_list<waiter, &waiter::hook>;

/// Waiters that have been taken off their list, and are told when this goes: declare it before the
/// lock on the door.
class released_waiters
{
public:
    released_waiters() = default;
    released_waiters(const released_waiters&) = delete;
    released_waiters& operator=(const released_waiters&) = delete;
    ~released_waiters() { tell(); }

    void add(waiter& released) noexcept { list_.push_back(released); }

    void tell() noexcept
    {
        list_.clear_and_dispose([](waiter* released) {
            if (released->is_thread)
                released->released.set();
            else
                delete released;
        });
    }

private:
    waiter_list list_;
};

} // namespace spillway::detail
