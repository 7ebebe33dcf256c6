// SPDX-License-Identifier: BSL-1.0

#include "context/request_terms.hpp"

#include "context/context_internals.hpp"

#include <algorithm>

namespace spillway {
namespace detail {
namespace {

const request_terms& terms_or_default(const void* found) noexcept
{
    static constinit const request_terms none;
    return found ? *static_cast<const request_terms*>(found) : none;
}

const request_terms& current_terms() noexcept
{
    return terms_or_default(find_in_context(request_terms::key));
}

std::shared_ptr<const request_terms> terms_under(const request_options& given,
                                                 const request_terms& outer)
{
    auto made = std::make_shared<request_terms>(outer);
    if (given.drops_deadline)
        made->deadline = never;
    if (given.deadline)
        made->deadline = std::min(made->deadline, given.deadline->time());
    return made;
}

} // namespace

const request_terms& terms_in(const context& values) noexcept
{
    return terms_or_default(values.empty() ? nullptr : find_in(values, request_terms::key));
}

context under(const request_options& given, context values)
{
    const request_terms& outer = terms_in(values);
    if (!given.deadline && !(given.drops_deadline && outer.deadline != never)) [[likely]]
        return values;
    return values.with(request_terms::key, terms_under(given, outer));
}

std::shared_ptr<const request_terms> current_terms_under(const request_options& given)
{
    return terms_under(given, current_terms());
}

context without_deadline(context values)
{
    return under({.drops_deadline = true}, std::move(values));
}

context background_context()
{
    context values = context::current();
    if (terms_in(values).deadline != never) [[unlikely]]
        values = without_deadline(std::move(values));
    return values;
}

context background_context(request_options given)
{
    given.drops_deadline = true;
    return under(given, context::current());
}

} // namespace detail

std::optional<duration> time_left() noexcept
{
    const detail::time_point limit = detail::current_terms().deadline;
    if (limit == detail::never)
        return std::nullopt;
    const detail::time_point time = detail::now();
    return std::max(limit, time) - time;
}

} // namespace spillway
