// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/permit.hpp>
#include <spillway/priority.hpp>
#include <spillway/tenant.hpp>

#include <boost/intrusive/slist_hook.hpp>

#include <atomic>
#include <cstdint>
#include <memory>

namespace spillway::detail {

struct key_line;
struct ordered_task;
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

/// When a task was queued, and how many tasks that sample stands for. Weight 0 means no sample.
struct wait_sample
{
    time_point queued_at{};
    std::uint16_t weight = 0;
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

    /// Whether it is given up when it has waited far past a bound in time.
    enum class patience : unsigned char {
        endless,
        by_pools_policy,
        limited,
    };

    // Set before it is offered.
    patience stays = patience::endless;
    bool is_posted = false;    ///< It stays queued when the pool stops, as all from `try_post` do.
    bool is_of_group = false;  ///< It is never evicted, and has no deadline of its own.
    bool is_follow_up = false; ///< It never meets the policy.
    bool is_forecast = false;  ///< It has a deadline, and one worker runs it from start to end.
    bool may_expire = false;   ///< So its wait is always timed.
    priority rank = priority::normal;
    time_point deadline = never;
    duration most_needed = duration::max(); ///< Whatever the pool's other tasks have taken.
    tenant_ptr tenant;
    const key_line* key = nullptr; ///< Only to be compared, and only until it has ended.
    core_ptr origin_pool;

    /// It is queued at most once. This is a counted reference unless it is the origin.
    std::atomic<core*> host_pool{nullptr};

    // Guarded by the host's lock.
    place position;
    wait_sample sample;
    ordered_task* ordered = nullptr; ///< In place of that.
    std::shared_ptr<key_line> line; ///< Until it has ended. One with a key never leaves its origin.
    bool is_queued = false;         ///< It has not been removed, though a worker may have taken it.
    bool is_trial = false;          ///< It runs whatever the forecast says.
    waiter* room_waiter = nullptr;

    // Guarded by the origin's lock, which whoever cancels it takes after the claim. So either the
    // permit is there to be released, or it is never given.
    waiter* permit_waiter = nullptr;
    permit held_permit;
    bool shares_permit = false; ///< That of its `line`, in place of its own.
};

/// The storage of a task of the kind `job` is a pointer, which counts as a reference.
inline queue_node*& stored_node(void* storage) noexcept
{
    return *static_cast<queue_node**>(storage);
}

} // namespace spillway::detail
