// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>

#include <boost/asio/associator.hpp>

namespace spillway::detail {

/// The context that a task or handler will run in, as far as its type shows. It is an associator,
/// so that it sees through Asio's wrappers.
template <class Function, class Default = context>
struct carried_context
{
    using type = context;

    static context get(const Function& function, const Default& none = {}) noexcept
    {
        using wrapper = boost::asio::associator<detail::carried_context, Function, Default>;
        if constexpr (requires { function.bound_context(); })
            return function.bound_context();
        else if constexpr (requires { wrapper::get(function, none); })
            return wrapper::get(function, none);
        else
            return none;
    }
};

} // namespace spillway::detail
