// SPDX-License-Identifier: BSL-1.0

#include "context/binding_state.hpp"

#include <spillway/bound_executor.hpp>
#include <spillway/pool.hpp>
#include <spillway/strand.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>

namespace spillway {

struct detail::binding_access
{
    template <class Executor>
    static const binding_state*
    state_of(const bound_executor<Executor, binding_ptr>& bound) noexcept
    {
        return bound.binding_.get();
    }
};
namespace {

using boost::asio::any_io_executor;
using pool_strand = boost::asio::strand<pool::executor_type>;

// Any larger, and `any_io_executor` allocates for each copy.
static_assert(sizeof(bound_executor<pool::executor_type, detail::binding_ptr>) <=
              3 * sizeof(void*));

// Before Boost 1.82, `target` does not check the type.
template <class Executor>
const Executor* target_of(const any_io_executor& erased) noexcept
{
    return erased.target_type() == typeid(Executor) ? erased.target<Executor>() : nullptr;
}

// The usual case, which spares a comparison of long type names for each binding that it is not.
bool is_plain(const any_io_executor& erased) noexcept
{
    return &erased.target_type() == &typeid(pool::executor_type);
}

// Calls `visit` with the executor in `erased`, if it is one that `bind_plain` could have made.
template <class Binding, class Visitor>
bool visit_bound(const any_io_executor& erased, Visitor visit)
{
    const auto found = [&](const auto* bound) {
        if (bound)
            visit(*bound);
        return bound != nullptr;
    };
    return found(target_of<bound_executor<pool::executor_type, Binding>>(erased)) ||
           found(target_of<bound_executor<strand, Binding>>(erased)) ||
           found(target_of<bound_executor<pool_strand, Binding>>(erased)) ||
           found(target_of<bound_executor<any_io_executor, Binding>>(erased));
}

// Null if the executor has no scoped binding.
const detail::binding_state* scoped_state_of(const any_io_executor& erased) noexcept
{
    const detail::binding_state* state = nullptr;
    const auto take_state = [&](const auto& bound) {
        state = detail::binding_access::state_of(bound);
    };
    if (!is_plain(erased))
        visit_bound<detail::binding_ptr>(erased, take_state);
    return state;
}

template <class Binding>
any_io_executor bind_plain(Binding binding, any_io_executor plain)
{
    if (const auto* const own = target_of<pool::executor_type>(plain))
        return bound_executor(std::move(binding), *own);
    if (const auto* const own = target_of<strand>(plain))
        return bound_executor(std::move(binding), *own);
    if (const auto* const own = target_of<pool_strand>(plain))
        return bound_executor(std::move(binding), *own);
    return bound_executor(std::move(binding), std::move(plain));
}

} // namespace

any_io_executor detail::unbound(const any_io_executor& executor)
{
    if (is_plain(executor))
        return executor;
    any_io_executor inner;
    const auto take_inner = [&](const auto& bound) { inner = unbound(bound.get_inner_executor()); };
    if (visit_bound<binding_ptr>(executor, take_inner) ||
        visit_bound<context>(executor, take_inner))
        return inner;
    return executor;
}

any_io_executor detail::serialised(const any_io_executor& executor)
{
    using boost::asio::make_strand, boost::asio::strand;
    using io_executor = boost::asio::io_context::executor_type;
    any_io_executor plain =
        boost::asio::prefer(unbound(executor), boost::asio::execution::blocking.possibly);
    if (const auto* const own = target_of<pool::executor_type>(plain))
        return spillway::strand(own->context());
    if (const auto* const of_io = target_of<io_executor>(plain))
        return make_strand(*of_io);
    if (target_of<spillway::strand>(plain) || target_of<pool_strand>(plain) ||
        target_of<strand<io_executor>>(plain) || target_of<strand<any_io_executor>>(plain))
        return plain;
    return make_strand(plain);
}

any_io_executor detail::rebind(context values, const any_io_executor& executor)
{
    return bind_plain(std::move(values), unbound(executor));
}

bool detail::scoped_binding::made(const any_io_executor& executor) noexcept
{
    return scoped_state_of(executor) != nullptr;
}

detail::scoped_binding::admission
detail::scoped_binding::admission_of(const any_io_executor& executor) noexcept
{
    const binding_state* const state = scoped_state_of(executor);
    return state && state->is_admitted() ? admission::granted : admission::inherited;
}

any_io_executor detail::scoped_binding::bind(context values, const any_io_executor& executor,
                                             admission steps)
{
    const bool is_admitted =
        steps == admission::granted || admission_of(executor) == admission::granted;
    state_ = new binding_state(std::move(values), is_admitted);
    return bind_plain(state_, unbound(executor));
}

any_io_executor without_context(const any_io_executor& executor)
{
    any_io_executor inner = detail::unbound(executor);
    if (target_of<pool::executor_type>(inner) || target_of<strand>(inner) ||
        target_of<boost::asio::io_context::executor_type>(inner))
        return inner;
    // It may be bound in a way that we cannot see, such as under a strand. The outermost wins.
    return bound_executor(context(), std::move(inner));
}

} // namespace spillway
