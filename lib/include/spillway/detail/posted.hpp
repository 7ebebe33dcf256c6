// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/lazy_coroutine.hpp>
#include <spillway/detail/task_label.hpp>

#include <stop_token>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace spillway {

namespace detail {

template <class Function>
inline constexpr bool takes_stop_token = !std::is_invocable_v<Function>;

/// A coroutine, or a function that would only make one if it were run as a task.
template <class T>
concept coroutine_as_task =
    lazy_coroutine<std::decay_t<T>> || returns_lazy_coroutine<std::decay_t<T>> ||
    (takes_stop_token<std::decay_t<T>> && returns_lazy_coroutine<std::decay_t<T>, std::stop_token>);

} // namespace detail

/// What a pool's own calls accept: a callable that takes nothing, or a `std::stop_token`, and is
/// not a coroutine. That is for `pool::async_spawn`.
template <class Function>
concept task_function = !detail::coroutine_as_task<Function> &&
                        (std::is_invocable_v<std::decay_t<Function>> ||
                         std::is_invocable_v<std::decay_t<Function>, std::stop_token>);

namespace detail {

/// The token that `cancel()` signals, of the pool whose task the calling thread runs; or that of
/// the job which has just started this `posted` task.
SPILLWAY_DECL std::stop_token current_stop_token() noexcept;

/// A task from `try_post`, with its context.
template <class Function>
class posted
{
public:
    template <class Source>
    posted(context values, std::source_location where, Source&& function)
        : context_(std::move(values)), where_(where), function_(std::forward<Source>(function))
    {
    }

    static constexpr bool wants_stop_token() noexcept { return takes_stop_token<Function>; }

    void operator()()
    {
        if constexpr (takes_stop_token<Function>)
            call_in(std::move(context_), std::move(function_), current_stop_token());
        else
            call_in(std::move(context_), std::move(function_));
    }

    const context& bound_context() const noexcept { return context_; }

    task_label label() const noexcept { return label_of(context_, where_); }

    void* target(const std::type_info& type) noexcept
    {
        return type == typeid(Function) ? std::addressof(function_) : nullptr;
    }

private:
    context context_;
    std::source_location where_;
    Function function_;
};

} // namespace detail
} // namespace spillway
