// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>
#include <spillway/permit.hpp>

#include <boost/intrusive/slist_hook.hpp>

#include <atomic>
#include <cstdint>

namespace spillway::detail {

struct record;
struct segment;
struct waiter;

/// Where a task stands in a queue.
struct place
{
    segment* holder = nullptr;
    record* entry = nullptr;
    std::uint64_t ticket = 0;
};

/// How a task comes to a pool, which decides what a policy may do with it.
enum class route : unsigned char {
    executor,
    tracked_executor,
    try_post,
    submit,
    async,
};

/// What a scheduler needs of a task that may leave it early. A job is one.
struct queue_node : boost::intrusive::slist_base_hook<>
{
    static constexpr unsigned char unclaimed = 0xff;

    /// The `outcome` of whoever has claimed it; `completed` stands for "it runs".
    std::atomic<unsigned char> verdict{unclaimed};

    core_ptr origin_pool;

    /// It is queued at most once. This is a counted reference unless it is the origin.
    std::atomic<core*> host_pool{nullptr};

    // Guarded by the host's lock.
    place position;
    bool is_queued = false; ///< It has not been removed, though a worker may have taken it.
    waiter* room_waiter = nullptr;

    // Guarded by the origin's lock, which whoever cancels it takes after the claim. So either the
    // permit is there to be released, or it is never given.
    waiter* permit_waiter = nullptr;
    permit held_permit;
};

/// The storage of a task of the kind `job` is a pointer, which counts as a reference.
inline queue_node*& stored_node(void* storage) noexcept
{
    return *static_cast<queue_node**>(storage);
}

} // namespace spillway::detail
