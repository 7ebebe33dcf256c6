// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/bound_executor.hpp>
#include <spillway/context.hpp>
#include <spillway/detail/awaitable_traits.hpp>
#include <spillway/detail/yield_token.hpp>

#include <boost/asio/associator.hpp>
#include <boost/asio/async_result.hpp>

#include <type_traits>
#include <utility>

namespace spillway {

namespace detail {
template <class Target, class... Signatures>
struct binding_result;

// A coroutine is resumed by its executor, so a wrapper round its body would be passed by, and the
// body would see whatever the resuming thread has.
template <class Function, class... Args>
decltype(auto) call_bound(context values, Function&& function, Args&&... args)
{
    static_assert(!(yield_token<Args> || ...) &&
                      !is_awaitable<std::invoke_result_t<Function, Args...>>,
                  "bind a coroutine's executor, not its function: "
                  "spawn(bind_context(executor), function, token), and likewise co_spawn");
    return detail::call_in(std::move(values), std::forward<Function>(function),
                           std::forward<Args>(args)...);
}

} // namespace detail

/// A handler or a completion token whose handler runs in one context. It keeps the target's
/// associated executor, allocator and cancellation slot. Made by `bind_context`.
template <class Target>
class context_binder
{
public:
    template <class Source>
    context_binder(context values, Source&& target)
        : context_(std::move(values)), target_(std::forward<Source>(target))
    {
    }

    const Target& get() const noexcept { return target_; }
    const context& bound_context() const noexcept { return context_; }

    template <class... Args>
    std::invoke_result_t<Target&, Args...> operator()(Args&&... args) &
    {
        return detail::call_bound(context_, target_, std::forward<Args>(args)...);
    }

    template <class... Args>
    std::invoke_result_t<Target, Args...> operator()(Args&&... args) &&
    {
        return detail::call_bound(std::move(context_), std::move(target_),
                                  std::forward<Args>(args)...);
    }

    template <class... Args>
    std::invoke_result_t<const Target&, Args...> operator()(Args&&... args) const&
    {
        return detail::call_bound(context_, target_, std::forward<Args>(args)...);
    }

private:
    template <class, class...>
    friend struct detail::binding_result;

    context context_;
    Target target_;
};

namespace detail {

template <class T>
inline constexpr bool is_bound_executor = false;
template <class Executor>
inline constexpr bool is_bound_executor<bound_executor<Executor>> = true;

// Lets tokens such as `cancel_after` find the operation's executor.
template <class Initiation>
struct initiation_holder
{
    Initiation initiation;
};

template <class Initiation>
    requires requires { typename Initiation::executor_type; }
struct initiation_holder<Initiation>
{
    using executor_type = typename Initiation::executor_type;
    executor_type get_executor() const { return initiation.get_executor(); }

    Initiation initiation;
};

template <class Initiation>
struct binding_initiation : initiation_holder<Initiation>
{
    template <class Handler, class... Args>
    void operator()(Handler&& handler, context values, Args&&... args)
    {
        std::move(this->initiation)(context_binder<std::decay_t<Handler>>(
                                        std::move(values), std::forward<Handler>(handler)),
                                    std::forward<Args>(args)...);
    }
};

// Older Asio and Beast name these two types, which not every token has.
template <class Result>
struct with_return_type
{
};

template <class Result>
    requires requires { typename Result::return_type; }
struct with_return_type<Result>
{
    using return_type = typename Result::return_type;
};

template <class Result>
struct with_handler_type : with_return_type<Result>
{
};

template <class Result>
    requires requires { typename Result::completion_handler_type; }
struct with_handler_type<Result> : with_return_type<Result>
{
    using completion_handler_type = context_binder<typename Result::completion_handler_type>;
};

template <class Target, class... Signatures>
struct binding_result : with_handler_type<boost::asio::async_result<Target, Signatures...>>
{
    template <class Initiation, class... Args>
    static auto initiate(Initiation&& initiation, context_binder<Target> binder, Args&&... args)
    {
        return boost::asio::async_initiate<Target, Signatures...>(
            binding_initiation<std::decay_t<Initiation>>{{std::forward<Initiation>(initiation)}},
            binder.target_, std::move(binder.context_), std::forward<Args>(args)...);
    }
};

} // namespace detail

/// Binds `values` to a handler, a completion token or an executor. An executor that is already
/// bound is bound anew. Bind a shared strand from outside: `bind_context(strand)`.
/// For a coroutine, bind its executor: binding its function does not compile.
template <class Target>
auto bind_context(context values, Target&& target)
{
    using type = std::decay_t<Target>;
    static_assert(
        !detail::is_awaitable<type>,
        "bind a coroutine's executor: co_spawn(bind_context(executor), awaitable, token)");
    if constexpr (std::is_same_v<type, boost::asio::any_io_executor>)
        return detail::rebind(std::move(values), target);
    else if constexpr (detail::is_bound_executor<type>)
        return type(std::move(values), target.get_inner_executor());
    else if constexpr (boost::asio::execution::is_executor<type>::value)
        return bound_executor<type>(std::move(values), std::forward<Target>(target));
    else
        return context_binder<type>(std::move(values), std::forward<Target>(target));
}

/// Binds the current context.
template <class Target>
auto bind_context(Target&& target)
{
    return spillway::bind_context(context::current(), std::forward<Target>(target));
}

} // namespace spillway

namespace boost::asio {

template <template <class, class> class Associator, class Target, class Default>
struct associator<Associator, spillway::context_binder<Target>, Default>
    : Associator<Target, Default>
{
    template <class... Candidate>
    static typename Associator<Target, Default>::type
    get(const spillway::context_binder<Target>& binder, const Candidate&... candidate) noexcept
    {
        return Associator<Target, Default>::get(binder.get(), candidate...);
    }
};

template <class Target, BOOST_ASIO_COMPLETION_SIGNATURE... Signatures>
class async_result<spillway::context_binder<Target>, Signatures...>
    : public spillway::detail::binding_result<Target, Signatures...>
{
};

} // namespace boost::asio
