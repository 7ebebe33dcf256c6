// SPDX-License-Identifier: BSL-1.0
#pragma once

// How the handlers of the `async_*` calls reach their executors, of whatever kind.

#include <spillway/detail/config.hpp>

#include <boost/asio/any_completion_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/system_executor.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace spillway::detail {

/// Stands in for the executor of a handler that has none.
struct no_executor
{
    template <class Function>
    void execute(Function function) const
    {
        function();
    }

    friend bool operator==(no_executor, no_executor) noexcept = default;
};

/// Whether an executor may run a completion on the thread that hands it over.
enum class handover : bool {
    post,
    dispatch,
};

/// Gives `execute` to an executor in the Networking TS's style, such as `io_context::strand`.
template <class Executor, class Allocator, handover How>
struct ts_executor
{
    template <class Function>
    void execute(Function function) const
    {
        if constexpr (How == handover::post)
            work.get_executor().post(std::move(function), allocator);
        else
            work.get_executor().dispatch(std::move(function), allocator);
    }

    boost::asio::executor_work_guard<Executor> work;
    Allocator allocator;
};

/// A handler's executor, which counts as work there, and so is admitted by a full pool.
template <class Executor>
struct completer
{
    Executor executor;
    boost::asio::execution_context* context; ///< Null if it has none, or hides it.
    bool can_post;                           ///< Otherwise `execute` may always run inline.
};

template <class Executor>
boost::asio::execution_context* context_of(const Executor& executor)
{
    namespace asio = boost::asio;
    // Asking the system executor for its context would start that context's threads.
    if constexpr (!std::is_same_v<Executor, asio::system_executor> && requires {
                      {
                          asio::query(executor, asio::execution::context)
                      } -> std::convertible_to<asio::execution_context&>;
                  })
        return &asio::query(executor, asio::execution::context);
    else
        return nullptr;
}

/// An `any_completion_executor` tells neither its context nor how to post, so this looks inside for
/// the executors of Asio and Spillway.
SPILLWAY_DECL completer<boost::asio::any_completion_executor>
make_erased_completer(const boost::asio::any_completion_executor& erased, handover how);

template <handover How, class Handler>
auto make_completer(const Handler& handler)
{
    namespace asio = boost::asio;
    namespace execution = asio::execution;
    using executor_type = asio::associated_executor_t<Handler, no_executor>;
    const executor_type executor = asio::get_associated_executor(handler, no_executor());
    auto allocator = asio::get_associated_allocator(handler);

    if constexpr (std::is_same_v<executor_type, asio::any_completion_executor>) {
        return make_erased_completer(executor, How);
    } else if constexpr (execution::is_executor<executor_type>::value) {
        using never = execution::blocking_t::never_t;
        using blocking =
            std::conditional_t<How == handover::post, never, execution::blocking_t::possibly_t>;
        auto tracked = asio::prefer(executor, blocking(), execution::allocator(allocator),
                                    execution::outstanding_work.tracked);
        return completer<decltype(tracked)>{std::move(tracked), detail::context_of(executor),
                                            asio::can_require<executor_type, never>::value};
    } else {
        return completer<ts_executor<executor_type, decltype(allocator), How>>{
            {asio::executor_work_guard<executor_type>(executor), allocator},
            &executor.context(),
            true};
    }
}

template <handover How, class Handler>
using completer_t = decltype(detail::make_completer<How>(std::declval<const Handler&>()));

} // namespace spillway::detail
