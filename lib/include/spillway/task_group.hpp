// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/group_state.hpp>
#include <spillway/detail/operation_job.hpp>
#include <spillway/pool.hpp>

#include <stop_token>
#include <type_traits>
#include <utility>

namespace spillway {

namespace detail {

/// Calls `use` with the source of a group's task.
template <class Function, class Use>
auto with_group_source(group_state& group, Function&& function, Use use)
{
    using plain = std::decay_t<Function>;
    if constexpr (takes_stop_token<plain>) {
        struct stoppable
        {
            stoppable(Function&& source, group_state& owner)
                : function(std::forward<Function>(source)), owner(&owner)
            {
            }
            static constexpr bool wants_stop_token() noexcept { return true; }

            void operator()() { std::move(function)(owner->stop_token()); }

            plain function;
            group_state* owner;
        };
        return detail::with_source<stoppable, task_kind::handler>(
            std::allocator<void>(), use, std::forward<Function>(function), group);
    } else {
        return detail::with_source<plain, task_kind::handler>(std::allocator<void>(), use,
                                                              std::forward<Function>(function));
    }
}

struct group_wait
{
    void start(listener& waiting) const { group->listen(waiting); }
    void cancel(listener&, boost::asio::cancellation_type type) const
    {
        if (!!(type & boost::asio::cancellation_type::terminal))
            group->cancel(true);
    }
    void take() const noexcept {}

    group_state* group;
};

template <class Function>
struct group_run : group_wait
{
    void start(listener& admitted)
    {
        detail::with_group_source(*group, std::move(function), [&](const task_source& source) {
            group->start(source, &admitted, &goes_on);
        });
    }
    bool take() const noexcept { return goes_on; }

    Function function;
    bool goes_on = false;
};

} // namespace detail

/// Tasks on one pool that succeed or fail together.
///
/// Each carries its caller's context. The first exception cancels the rest and reaches the waiter;
/// any other goes to the pool's error handler. A deadline that passes cancels them all, as does the
/// pool's `cancel`, or its `stop` if a task has yet to start. None is refused, evicted or shed
/// alone, whatever the pool's policy. After a wait, the group can be used again.
///
/// A running task is only asked to stop: it passes that on from its stop token to what it waits
/// for, such as a group of its own. The pool must outlive the group.
///
/// Thread safety: every member but the destructor may be called from any thread, also by the
/// group's own tasks.
class task_group
{
public:
    /// `where` names the tasks that have no `label`.
    explicit task_group(pool& target,
                        std::source_location where = std::source_location::current()) noexcept
        : state_(target, where)
    {
    }

    /// Waits for the tasks, having cancelled them if an exception is leaving the group's scope.
    /// What `wait` would throw goes to the pool's error handler, unless it is only
    /// `operation_aborted`.
    ~task_group() = default;

    /// Adds a task, which takes nothing or a `std::stop_token`. If the pool is full it waits for
    /// room, or on one of the pool's workers runs the task here. Returns false once the group is
    /// cancelled: the task may not run, and there is no use in adding more.
    template <task_function Function>
    bool run(Function&& function)
    {
        return detail::with_group_source(
            state_, std::forward<Function>(function),
            [this](const detail::task_source& source) { return state_.run(source); });
    }

    /// `run`, for code that must not block. It completes when the pool has taken the task.
    ///
    /// Completion signature: `void(std::exception_ptr, bool)`. Cancellation: `terminal` cancels the
    /// group.
    template <task_function Function, class Token = pool::default_token>
    auto async_run(Function&& function, Token&& token = {})
    {
        return detail::async_operation(
            state_.target(),
            detail::group_run<std::decay_t<Function>>{{&state_}, std::forward<Function>(function)},
            std::forward<Token>(token));
    }

    /// Waits until no task is left. A worker of the pool runs the group's tasks meanwhile.
    /// @throws The first exception of a task; `refused` with `errc::deadline_exceeded` or
    /// `errc::closed`; or `boost::system::system_error` with `operation_aborted` if it was
    /// cancelled.
    /// @throws std::logic_error if the caller is one of the group's own tasks.
    void wait() { state_.wait(); }

    /// Completion signature: `void(std::exception_ptr)`, with what `wait` would throw.
    /// Cancellation: `terminal` cancels the group; completion still waits for the tasks that are
    /// running.
    template <class Token = pool::default_token>
    auto async_wait(Token&& token = {})
    {
        return detail::async_operation(state_.target(), detail::group_wait{&state_},
                                       std::forward<Token>(token));
    }

    /// Tasks that have not started never will, and the others have their stop tokens signalled.
    void cancel() { state_.cancel(false); }

    bool is_cancelled() const noexcept { return state_.is_cancelled(); }

private:
    detail::group_state state_;
};

} // namespace spillway
