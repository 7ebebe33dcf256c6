// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/link_check.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution/executor.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>

#include <type_traits>
#include <utility>

namespace spillway {

namespace detail {

struct binding_access;

template <class Function>
struct bound_function
{
    void operator()() { detail::call_in(std::move(values), std::move(function)); }
    const context& bound_context() const noexcept { return values; }

    context values;
    Function function;
};

template <class Executor, class Function>
void execute_bound(const context& values, const Executor& inner, Function&& function)
{
    inner.execute(bound_function<std::decay_t<Function>>{values, std::forward<Function>(function)});
}

} // namespace detail

/// An executor that runs every function in one context. Made by `bind_context`.
template <class Executor, class Binding = context>
class bound_executor
{
public:
    bound_executor(Binding values, Executor inner) noexcept
        : inner_(std::move(inner)), binding_(std::move(values))
    {
    }

    // Asio requires the `noexcept`, which a binding's own copy may not declare.
    bound_executor(const bound_executor&) noexcept = default;
    bound_executor(bound_executor&&) noexcept = default;
    bound_executor& operator=(const bound_executor&) noexcept = default;
    bound_executor& operator=(bound_executor&&) noexcept = default;

    const Executor& get_inner_executor() const noexcept { return inner_; }

    template <class Function>
    void execute(Function&& function) const
    {
        using detail::execute_bound;
        execute_bound(binding_, inner_, std::forward<Function>(function));
    }

    template <class Property>
    auto query(const Property& property) const
        noexcept(boost::asio::is_nothrow_query<const Executor&, Property>::value)
            -> decltype(boost::asio::query(std::declval<const Executor&>(), property))
    {
        return boost::asio::query(inner_, property);
    }

    template <class Property>
    auto require(const Property& property) const -> bound_executor<
        std::decay_t<decltype(boost::asio::require(std::declval<const Executor&>(), property))>,
        Binding>
    {
        return {binding_, boost::asio::require(inner_, property)};
    }

    template <class Property>
    auto prefer(const Property& property) const -> bound_executor<
        std::decay_t<decltype(boost::asio::prefer(std::declval<const Executor&>(), property))>,
        Binding>
    {
        return {binding_, boost::asio::prefer(inner_, property)};
    }

    friend bool operator==(const bound_executor& a, const bound_executor& b) noexcept
    {
        return a.binding_ == b.binding_ && a.inner_ == b.inner_;
    }

private:
    friend detail::binding_access;

    Executor inner_;
    Binding binding_;
};

namespace detail {

/// `executor` without those of its bindings that can be seen from outside.
SPILLWAY_DECL boost::asio::any_io_executor unbound(const boost::asio::any_io_executor& executor);

/// A strand on `unbound(executor)`, or that itself if it is one. A dispatch inside it runs inline.
boost::asio::any_io_executor serialised(const boost::asio::any_io_executor& executor);

/// `executor` bound to `values` in place of any context that it has, and with no allocation on
/// each copy where it is a pool's.
SPILLWAY_DECL boost::asio::any_io_executor rebind(context values,
                                                  const boost::asio::any_io_executor& executor);

} // namespace detail

/// `executor` without the context that it is bound to, for a socket, timer or strand that other
/// requests use while the one that made it still runs.
SPILLWAY_DECL boost::asio::any_io_executor
without_context(const boost::asio::any_io_executor& executor);

template <class Executor>
Executor without_context(const bound_executor<Executor>& executor) noexcept
{
    return executor.get_inner_executor();
}

} // namespace spillway
