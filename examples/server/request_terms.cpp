// SPDX-License-Identifier: BSL-1.0

#include "request_terms.hpp"

#include <boost/beast/core/string.hpp>

#include <stdexcept>

namespace example {
namespace {

// Of two, one may be the client's own, which a proxy has added to and not replaced.
std::string only_header(const request& asked, const std::string& name)
{
    if (asked.count(name) > 1)
        throw std::invalid_argument(name + " is given more than once");
    return std::string(asked[name]);
}

spillway::priority priority_named(const std::string& name)
{
    if (name.empty())
        return spillway::priority::normal;
    for (const spillway::priority rank : spillway::priorities) {
        if (boost::beast::iequals(name, to_string(rank)))
            return rank;
    }
    throw std::invalid_argument("X-Priority must be low, normal, high or critical");
}

spillway::tenant tenant_named(const std::string& name)
{
    if (name.size() > spillway::tenant::longest_name)
        throw std::invalid_argument("X-Tenant is longer than " +
                                    std::to_string(spillway::tenant::longest_name) + " bytes");
    return spillway::tenant(name);
}

} // namespace

std::optional<spillway::call_options> terms_of(const request& asked)
{
    const std::string tenant = only_header(asked, "X-Tenant");
    const std::string priority = only_header(asked, "X-Priority");
    if (tenant.empty() && priority.empty())
        return std::nullopt;
    return spillway::call_options(tenant_named(tenant), priority_named(priority));
}

} // namespace example
