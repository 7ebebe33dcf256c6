// SPDX-License-Identifier: BSL-1.0
#pragma once

/// @file
/// Parallel algorithms on any input range, also an endless one.
///
/// The pool's workers read the range, one at a time, and call `function` side by side, as
/// `function(item)` or `function(item, stop_token)`. Tiny items are batched. The calls form a
/// `task_group`, and end as that does: once, with nothing still running. The `async_` forms keep a
/// reference to a range that is an lvalue, and `terminal` cancellation cancels them.

#include <spillway/detail/config.hpp>
#include <spillway/detail/operation_job.hpp>
#include <spillway/detail/range_pipeline.hpp>
#include <spillway/pool.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>

namespace spillway {

/// The most items that an algorithm may have read and not yet be done with.
class SPILLWAY_DECL window
{
public:
    /// Four batches for each of the pool's `max_threads`. A batch is one item unless they are tiny;
    /// tiny ones come to 4,096 at most.
    window() = default;

    /// @throws std::invalid_argument if `items` is 0, or was a negative number.
    explicit window(std::size_t items);

    std::optional<std::size_t> items() const noexcept { return items_; }

private:
    std::optional<std::size_t> items_;
};

namespace detail {

template <class T>
concept not_a_window = !std::same_as<std::decay_t<T>, window>;

template <class Pipeline, class Token>
auto async_pipeline(std::unique_ptr<Pipeline> work, Token&& token, std::source_location where)
{
    core& target = work->target();
    return detail::async_operation(target, pipeline_run<Pipeline>{std::move(work), where},
                                   std::forward<Token>(token));
}

} // namespace detail

/// Gives `sink` the result of `function` for each item, in the range's order. The sink is called on
/// the workers, one call at a time. If it returns a `bool`, false ends the call early, with no
/// error.
/// @throws As `task_group::wait`, also what the range or the sink throws.
template <std::ranges::input_range Range, class Function, class Sink>
void transform(pool& target, Range&& range, Function function, Sink sink, window limit = {},
               std::source_location where = std::source_location::current())
{
    detail::transform_pipeline<std::views::all_t<Range>, Function, Sink> work(
        target, std::views::all(std::forward<Range>(range)), std::move(function), std::move(sink),
        limit.items());
    work.run(where);
}

/// Completion signature: `void(std::exception_ptr)`.
template <std::ranges::input_range Range, class Function, class Sink,
          class Token = pool::default_token>
auto async_transform(pool& target, Range&& range, Function function, Sink sink, window limit,
                     Token&& token = {},
                     std::source_location where = std::source_location::current())
{
    return detail::async_pipeline(
        std::make_unique<detail::transform_pipeline<std::views::all_t<Range>, Function, Sink>>(
            target, std::views::all(std::forward<Range>(range)), std::move(function),
            std::move(sink), limit.items()),
        std::forward<Token>(token), where);
}

template <std::ranges::input_range Range, class Function, class Sink,
          detail::not_a_window Token = pool::default_token>
auto async_transform(pool& target, Range&& range, Function function, Sink sink, Token&& token = {},
                     std::source_location where = std::source_location::current())
{
    return spillway::async_transform(target, std::forward<Range>(range), std::move(function),
                                     std::move(sink), window(), std::forward<Token>(token), where);
}

/// Calls `function` for each item, in any order.
/// @throws As `task_group::wait`, also what the range throws.
template <std::ranges::input_range Range, class Function>
void for_each(pool& target, Range&& range, Function function, window limit = {},
              std::source_location where = std::source_location::current())
{
    detail::for_each_pipeline<std::views::all_t<Range>, Function> work(
        target, std::views::all(std::forward<Range>(range)), std::move(function), limit.items());
    work.run(where);
}

/// Completion signature: `void(std::exception_ptr)`.
template <std::ranges::input_range Range, class Function, class Token = pool::default_token>
auto async_for_each(pool& target, Range&& range, Function function, window limit,
                    Token&& token = {},
                    std::source_location where = std::source_location::current())
{
    return detail::async_pipeline(
        std::make_unique<detail::for_each_pipeline<std::views::all_t<Range>, Function>>(
            target, std::views::all(std::forward<Range>(range)), std::move(function),
            limit.items()),
        std::forward<Token>(token), where);
}

template <std::ranges::input_range Range, class Function,
          detail::not_a_window Token = pool::default_token>
auto async_for_each(pool& target, Range&& range, Function function, Token&& token = {},
                    std::source_location where = std::source_location::current())
{
    return spillway::async_for_each(target, std::forward<Range>(range), std::move(function),
                                    window(), std::forward<Token>(token), where);
}

/// Calls `function` for the items until one call returns, cancels the others and waits for them.
/// Returns that result in a `std::optional`, which is empty only if the range is. Failures go to
/// the pool's error handler.
/// @throws The last failure, if every call fails; otherwise as `for_each`.
template <std::ranges::input_range Range, class Function>
auto first_success(pool& target, Range&& range, Function function, window limit = {},
                   std::source_location where = std::source_location::current())
{
    detail::first_success_pipeline<std::views::all_t<Range>, Function> work(
        target, std::views::all(std::forward<Range>(range)), std::move(function), limit.items());
    work.run(where);
    return work.take();
}

/// Completion signature: `void(std::exception_ptr, std::optional<T>)`.
template <std::ranges::input_range Range, class Function, class Token = pool::default_token>
auto async_first_success(pool& target, Range&& range, Function function, window limit,
                         Token&& token = {},
                         std::source_location where = std::source_location::current())
{
    return detail::async_pipeline(
        std::make_unique<detail::first_success_pipeline<std::views::all_t<Range>, Function>>(
            target, std::views::all(std::forward<Range>(range)), std::move(function),
            limit.items()),
        std::forward<Token>(token), where);
}

template <std::ranges::input_range Range, class Function,
          detail::not_a_window Token = pool::default_token>
auto async_first_success(pool& target, Range&& range, Function function, Token&& token = {},
                         std::source_location where = std::source_location::current())
{
    return spillway::async_first_success(target, std::forward<Range>(range), std::move(function),
                                         window(), std::forward<Token>(token), where);
}

} // namespace spillway
