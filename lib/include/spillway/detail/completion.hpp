// SPDX-License-Identifier: BSL-1.0
#pragma once

// Where the handlers of the `async_*` calls run.

#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/erased_task.hpp>
#include <spillway/detail/job.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/execution/allocator.hpp>
#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/prefer.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace spillway::detail {

/// Starts `started`, and sees to it that its handler is not called inside this call.
SPILLWAY_DECL void start_async(job_ptr started, pool& target, const call_options& call);

/// An executor with one thread of its own, started on first use, for what must happen even though
/// `target` is saturated or stopped. Timers made from it may outlive the pool.
SPILLWAY_DECL boost::asio::any_io_executor side_executor(pool& target);

enum class occasion : unsigned char {
    task_returned, // on this thread, which may as well go on to the handler
    refusal,       // or cancellation; the news must not wait for a worker
    other,
};

/// Completes a handler that has no executor. It keeps `join()` waiting, and may outlive the pool.
class SPILLWAY_DECL pool_completer
{
public:
    explicit pool_completer(pool& target) noexcept;
    pool_completer(pool_completer&&) noexcept = default;
    ~pool_completer();

    template <class Function>
    void complete(Function function, occasion why) const
    {
        with_source<Function, task_kind::handler>(
            std::allocator<void>(),
            [&](const task_source& source) { complete_source(source, why); }, std::move(function));
    }

private:
    void complete_source(const task_source& source, occasion why) const;

    core_ptr state_;
};

/// Completes a handler on its own executor, which being tracked is admitted by a full pool.
template <class Executor>
struct executor_completer
{
    template <class Function>
    void complete(Function function, occasion) const
    {
        executor.execute(std::move(function));
    }

    Executor executor;
};

template <class Handler, class Candidate>
inline constexpr bool accepts_executor =
    std::is_same_v<boost::asio::associated_executor_t<Handler, Candidate>, Candidate>;

template <class Handler>
auto make_completer(const Handler& handler, pool& target)
{
    namespace asio = boost::asio;
    if constexpr (accepts_executor<Handler, pool::executor_type> &&
                  accepts_executor<Handler, asio::any_io_executor>) {
        return pool_completer(target);
    } else {
        auto executor =
            asio::prefer(asio::get_associated_executor(handler, target.get_executor()),
                         asio::execution::blocking.never,
                         asio::execution::allocator(asio::get_associated_allocator(handler)),
                         asio::execution::outstanding_work.tracked);
        return executor_completer<decltype(executor)>{std::move(executor)};
    }
}

template <class Handler>
using completer_t =
    decltype(detail::make_completer(std::declval<const Handler&>(), std::declval<pool&>()));

} // namespace spillway::detail
