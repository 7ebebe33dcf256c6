// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/erased_task.hpp>
#include <spillway/detail/listener.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <stop_token>

namespace spillway::detail {

class group_affairs;
struct group_task;
struct request_terms;
struct worker;

/// A task group. All that fork-join needs is a count; the rest is made when it is first needed.
class SPILLWAY_DECL group_state
{
public:
    group_state(pool& target, std::source_location where) noexcept;
    group_state(const group_state&) = delete;
    group_state& operator=(const group_state&) = delete;
    ~group_state()
    {
        if (has_pending() || affairs_.load(std::memory_order_acquire)) [[unlikely]]
            abandon();
    }

    core& target() const noexcept { return target_; }

    /// Where it was made.
    std::source_location location() const noexcept { return where_; }
    void set_location(std::source_location where) noexcept { where_ = where; }

    /// Returns whether the group goes on. A task that `is_follow_up` carries on admitted work: it
    /// neither waits for room nor runs inside this call.
    bool run(const task_source& source, bool is_follow_up = false);

    /// Never waits for room. `admitted` hears when there was some or the group was cancelled, and
    /// `goes_on` then says which.
    void start(const task_source& source, listener* admitted = nullptr, bool* goes_on = nullptr);

    void wait();

    /// The listener hears what `wait` would throw.
    void listen(listener& waiting);

    /// `without_blocking` keeps the stop callbacks off this thread.
    void cancel(bool without_blocking);

    bool is_cancelled() const noexcept { return is_cancelled_.load(std::memory_order_relaxed); }
    std::stop_token stop_token();

private:
    friend group_affairs;
    friend class group_job;
    friend class group_runner;
    friend class group_helper;

    // `pending_` counts in twos. Its lowest bit says that the last to leave has listeners to tell.
    static constexpr std::size_t one = 2, has_listeners = 1;

    bool has_pending() const noexcept { return pending_.load(std::memory_order_acquire) != 0; }
    void enter() noexcept { pending_.fetch_add(one, std::memory_order_relaxed); }
    void leave() noexcept; // afterwards the group may be gone
    group_affairs& affairs();
    bool accept(group_task& task, const request_terms& terms, const task_source& source);
    template <class Task>
    bool fork(worker* self, Task& task, const request_terms& terms, const task_source& source,
              bool is_follow_up);
    void abandon() noexcept;

    core& target_;
    std::source_location where_;
    const group_state* const ancestor_; // whose waiter may help with this group's tasks; or null
    std::atomic<std::size_t> pending_{0};
    std::atomic<group_affairs*> affairs_{nullptr};
    std::atomic<bool> is_cancelled_{false};
    const int earlier_exceptions_ = std::uncaught_exceptions();
};

} // namespace spillway::detail
