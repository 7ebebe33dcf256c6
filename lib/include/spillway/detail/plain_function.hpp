// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/carried_context.hpp>

#include <spillway/detail/lazy_coroutine.hpp>

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

namespace spillway::detail {

/// A parameter that takes what a `std::function<void(Args...)>` does, except for a coroutine, which
/// that would call and then destroy before its first line.
template <class... Args>
struct plain_function
{
    plain_function() = default;

    template <class Function>
        requires std::convertible_to<Function, std::function<void(Args...)>>
    plain_function(Function&& source)
        : bound(carried_context<std::decay_t<Function>>::get(source)),
          target(std::forward<Function>(source))
    {
        static_assert(!returns_lazy_coroutine<std::decay_t<Function>&, Args...>,
                      "a coroutine would never run: pass a function that calls async_spawn");
    }

    context bound; // if it was wrapped in `bind_context`
    std::function<void(Args...)> target;
};

} // namespace spillway::detail
