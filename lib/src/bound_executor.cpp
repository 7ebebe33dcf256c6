// SPDX-License-Identifier: BSL-1.0

#include <spillway/bound_executor.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/io_context.hpp>

namespace spillway {
namespace {

using boost::asio::any_io_executor;

// Before Boost 1.82, `target` does not check the type.
template <class Executor>
const Executor* target_of(const any_io_executor& erased) noexcept
{
    return erased.target_type() == typeid(Executor) ? erased.target<Executor>() : nullptr;
}

// The executor inside one that `rebind` made; empty for any other.
any_io_executor unbound(const any_io_executor& erased)
{
    if (const auto* const bound = target_of<bound_executor<pool::executor_type>>(erased))
        return bound->get_inner_executor();
    if (const auto* const bound = target_of<bound_executor<any_io_executor>>(erased))
        return bound->get_inner_executor();
    return {};
}

} // namespace

any_io_executor detail::rebind(context values, const any_io_executor& executor)
{
    if (const auto* const plain = target_of<pool::executor_type>(executor))
        return bound_executor(std::move(values), *plain);
    if (const any_io_executor inner = unbound(executor))
        return rebind(std::move(values), inner);
    return bound_executor(std::move(values), executor);
}

any_io_executor without_context(const any_io_executor& executor)
{
    any_io_executor inner = unbound(executor);
    if (!inner)
        inner = executor;
    if (target_of<pool::executor_type>(inner) ||
        target_of<boost::asio::io_context::executor_type>(inner))
        return inner;
    // It may be bound in a way that we cannot see, such as under a strand. The outermost wins.
    return bound_executor(context(), std::move(inner));
}

} // namespace spillway
