// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_lock.hpp"
#include "groups/group_job.hpp"
#include "system/timekeeper.hpp"

#include <spillway/detail/group_state.hpp>

#include <mutex>
#include <optional>

namespace spillway::detail {

/// What a group has once more than fork-join happens to it: queued jobs, listeners, a deadline, a
/// stop token, and how it has gone wrong.
///
/// The caller of a member that may cancel must have `enter`ed the group.
class group_affairs
{
public:
    explicit group_affairs(group_state& group) noexcept : group_(group), pool_(&group.target()) {}
    group_affairs(const group_affairs&) = delete;
    group_affairs& operator=(const group_affairs&) = delete;

    void cancel(boost::system::error_code reason, bool without_blocking) noexcept;

    /// From the task that has thrown, in its context.
    void fail(std::exception_ptr error) noexcept;

    /// How a task that has thrown or been stopped is counted. Ask before `fail`.
    outcome judge() noexcept;

    void limit_to(time_point deadline);
    std::stop_token stop_token();

    /// Returns false, and does not add it, if the group is cancelled.
    bool add_job(group_job& added) noexcept;
    void remove_job(group_job& ended) noexcept;

    /// Null if there is none.
    boost::intrusive_ptr<group_job> take_job() noexcept;

    void listen(listener& waiting) noexcept;

    /// For the last to leave. Returns false if another has entered meanwhile, and otherwise has
    /// left.
    bool tell_listeners() noexcept;

    /// What `wait` throws, if anything. The group then starts afresh.
    std::exception_ptr take_result() noexcept;

    core& pool() const noexcept { return *pool_; }

private:
    struct pool_cancellation
    {
        void operator()() const noexcept;

        group_affairs* self;
    };

    bool enter_if_busy() noexcept;
    void follow_pool();
    void on_alarm() noexcept;
    std::exception_ptr take_result(std::unique_lock<spin_lock>& lock) noexcept;

    group_state& group_;
    const core_ptr pool_;

    spin_lock lock_;
    std::exception_ptr error_;
    boost::system::error_code reason_; // for which it was first cancelled
    time_point deadline_ = never;
    std::stop_source stop_{std::nostopstate};
    group_job_list jobs_;
    listener_list listeners_;

    std::mutex following_;         // guards `on_pool_cancel_`
    std::stop_token pool_closing_; // of the same life of the pool; written under both locks

    // Last, as their destructors wait for their calls.
    std::once_flag has_alarm_;
    std::optional<alarm> alarm_;
    std::optional<std::stop_callback<pool_cancellation>> on_pool_cancel_;
};

} // namespace spillway::detail
