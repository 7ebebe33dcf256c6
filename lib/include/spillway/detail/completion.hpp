// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/execution/allocator.hpp>
#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/require.hpp>

#include <type_traits>
#include <utility>

namespace spillway::detail {

/// The executor on which `handler` completes. It keeps its context running meanwhile, and being
/// tracked, is admitted by a pool that is full. It never runs a function inside `execute`.
template <class Handler, class Fallback>
auto completion_executor(const Handler& handler, const Fallback& fallback)
{
    namespace asio = boost::asio;
    return asio::prefer(asio::get_associated_executor(handler, fallback),
                        asio::execution::blocking.never,
                        asio::execution::allocator(asio::get_associated_allocator(handler)),
                        asio::execution::outstanding_work.tracked);
}

template <class Handler, class Fallback>
using completion_executor_t = decltype(detail::completion_executor(
    std::declval<const Handler&>(), std::declval<const Fallback&>()));

} // namespace spillway::detail
