// SPDX-License-Identifier: BSL-1.0

#include "context/request_terms.hpp"

#include "base/access.hpp"
#include "base/settings.hpp"

#include <spillway/label.hpp>

#include <algorithm>

namespace spillway {
namespace detail {
namespace {

const request_terms& terms_or_default(const void* found) noexcept
{
    static constinit const request_terms none;
    return found ? *static_cast<const request_terms*>(found) : none;
}

std::shared_ptr<request_terms> terms_under(const request_options& given, const request_terms& outer,
                                           pool_clock clock)
{
    auto made = std::make_shared<request_terms>(outer);
    made->deadline = given.drops_deadline ? never : clock.adopt(outer.deadline);
    if (given.deadline)
        made->deadline = std::min(made->deadline, access::time(*given.deadline, clock));
    if ((given.rank || given.tenant) && !has_ordered_requests.load(std::memory_order_relaxed))
        has_ordered_requests.store(true, std::memory_order_relaxed);
    made->rank = given.rank.value_or(outer.rank);
    if (given.tenant)
        made->tenant = *given.tenant;
    if (given.label)
        made->label = *given.label;
    return made;
}

} // namespace

constinit std::atomic<bool> has_ordered_requests{false};

const request_terms& terms_in(const context& values) noexcept
{
    return terms_or_default(values.empty() ? nullptr : find_in(values, request_terms::key));
}

const request_terms& current_terms() noexcept
{
    return terms_or_default(find_in_context(request_terms::key));
}

context for_body(const request_options& given, const context& outer)
{
    return with_value(outer, request_terms::key,
                      terms_under(given, terms_in(outer), pool_clock::of_this_thread()));
}

context for_call(const request_options& given, context outer, pool_clock clock)
{
    const request_terms& terms = terms_in(outer);
    if (!given.deadline && !given.rank && !given.tenant && !given.label && !terms.own_key &&
        (terms.deadline == never || (!given.drops_deadline && clock.owns(terms.deadline))))
        [[likely]]
        return outer;
    std::shared_ptr<request_terms> made = terms_under(given, terms, clock);
    made->own_key = nullptr;
    return with_value(outer, request_terms::key, std::move(made));
}

std::shared_ptr<const request_terms> current_terms_under(const request_options& given)
{
    return terms_under(given, current_terms(), pool_clock::of_this_thread());
}

context without_deadline(context values)
{
    return for_call({.drops_deadline = true}, std::move(values), pool_clock(false));
}

context background_context()
{
    context values = context::current();
    if (!values.empty())
        values = without_deadline(std::move(values));
    return values;
}

context for_background_call(request_options given, pool_clock clock)
{
    given.drops_deadline = true;
    return for_call(given, context::current(), clock);
}

} // namespace detail

tenant::tenant(std::string_view name, unsigned weight)
{
    detail::require_within("tenant name's length", name.size(), 0, longest_name);
    detail::require_within("tenant weight", weight, 1, largest_weight);
    if (!name.empty())
        name_ = std::make_shared<detail::tenant_name>(
            detail::tenant_name{std::string(name), std::hash<std::string_view>()(name), weight});
}

label::label(std::string_view name)
{
    detail::require_within("label's length", name.size(), 0, longest_name);
    if (!name.empty())
        name_ = std::make_shared<detail::label_name>(
            detail::label_name{std::string(name), std::hash<std::string_view>()(name)});
}

std::string_view current_label() noexcept
{
    const detail::label_ptr& name = detail::current_terms().label;
    return name ? name->text : std::string_view();
}

priority current_priority() noexcept
{
    return detail::current_terms().rank;
}

std::string_view current_tenant() noexcept
{
    const detail::tenant_ptr& name = detail::current_terms().tenant;
    return name ? name->text : std::string_view();
}

std::optional<duration> time_left() noexcept
{
    const detail::time_point limit = detail::current_terms().deadline;
    if (limit == detail::never)
        return std::nullopt;
    const detail::time_point time = detail::pool_clock::of(limit).now();
    return std::max(limit, time) - time;
}

} // namespace spillway
