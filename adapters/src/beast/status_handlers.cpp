// SPDX-License-Identifier: BSL-1.0

#include <spillway/beast.hpp>

#include "documents.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace spillway {
namespace {

namespace http = boost::beast::http;
using response = status_handlers::response;
using health_check = status_handlers::health_check;

response document(const char* type, std::string body, http::status status = http::status::ok)
{
    response reply(status, 11, std::move(body));
    reply.set(http::field::content_type, type);
    reply.set(http::field::cache_control, "no-store");
    reply.set("X-Content-Type-Options", "nosniff");
    return reply;
}

response metrics(const health_check&)
{
    return document("text/plain; version=0.0.4; charset=utf-8", prometheus_text());
}

response health(const health_check& is_healthy)
{
    std::vector<pool_snapshot> unhealthy = snapshot_pools();
    std::erase_if(unhealthy, std::cref(is_healthy));
    return document("application/json", detail::health_json(unhealthy),
                    unhealthy.empty() ? http::status::ok : http::status::service_unavailable);
}

response statistics(const health_check&)
{
    return document("application/json", detail::statistics_json(snapshot_pools()));
}

response page(const health_check&)
{
    response reply = document("text/html; charset=utf-8", std::string(detail::live_page()));
    reply.set("Content-Security-Policy",
              "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
              "img-src data:; connect-src 'self'");
    return reply;
}

response read_only()
{
    response reply = document("text/plain", "Only GET and HEAD are allowed here.\n",
                              http::status::method_not_allowed);
    reply.set(http::field::allow, "GET, HEAD");
    return reply;
}

struct route
{
    std::string_view path;
    response (*make)(const health_check&);
};

constexpr route routes[] = {
    {"/metrics", metrics}, {"/health", health}, {"/stats", statistics}, {"/pools", page}};

} // namespace

status_handlers::status_handlers(std::string prefix, health_check is_healthy)
    : prefix_(std::move(prefix)), is_healthy_(std::move(is_healthy))
{
    if (!prefix_.empty() && (!prefix_.starts_with('/') || prefix_.ends_with('/')))
        throw std::invalid_argument("spillway: prefix is \"" + prefix_ +
                                    "\", but must start with a slash and not end with one");
    if (!is_healthy_)
        is_healthy_ = [](const pool_snapshot& pool) { return !pool.stats.closed; };
}

std::optional<response> status_handlers::answer(http::verb method, std::string_view target,
                                                unsigned version, bool keep_alive) const
{
    const std::string_view path = target.substr(0, target.find('?'));
    if (!path.starts_with(prefix_))
        return std::nullopt;
    const route* const found = std::ranges::find(routes, path.substr(prefix_.size()), &route::path);
    if (found == std::end(routes))
        return std::nullopt;

    const bool only_reads = method == http::verb::get || method == http::verb::head;
    response reply = only_reads ? found->make(is_healthy_) : read_only();
    reply.version(version);
    reply.keep_alive(keep_alive);
    reply.prepare_payload();
    if (method == http::verb::head)
        reply.body().clear();
    return reply;
}

} // namespace spillway
