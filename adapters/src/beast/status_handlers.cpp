// SPDX-License-Identifier: BSL-1.0

#include <spillway/beast.hpp>

#include "documents.hpp"
#include "history_query.hpp"
#include "recorder.hpp"

#include <spillway/detail/text.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace spillway {
namespace {

namespace http = boost::beast::http;
using response = status_handlers::response;
using health_check = status_handlers::health_check;

struct route_input
{
    const health_check& is_healthy;
    detail::recorder& history;
    std::string_view query;
};

response document(const char* type, std::string body, http::status status = http::status::ok)
{
    response reply(status, 11, std::move(body));
    reply.set(http::field::content_type, type);
    reply.set(http::field::cache_control, "no-store");
    reply.set("X-Content-Type-Options", "nosniff");
    return reply;
}

response metrics(const route_input&)
{
    return document("text/plain; version=0.0.4; charset=utf-8", prometheus_text());
}

response health(const route_input& given)
{
    std::vector<pool_snapshot> unhealthy = snapshot_pools();
    std::erase_if(unhealthy, std::cref(given.is_healthy));
    return document("application/json", detail::health_json(unhealthy),
                    unhealthy.empty() ? http::status::ok : http::status::service_unavailable);
}

response statistics(const route_input& given)
{
    const std::optional<detail::history_query> wanted = detail::parse_history_query(given.query);
    if (!wanted)
        return document("text/plain",
                        "history must be ID or ID:SINCE for up to " +
                            std::to_string(detail::most_histories) +
                            " pools, with commas between.\n",
                        http::status::bad_request);
    return document("application/json",
                    detail::statistics_json(snapshot_pools(), given.history.report(*wanted)));
}

response page(const route_input&)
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
    response (*make)(const route_input&);
};

constexpr route routes[] = {
    {"/metrics", metrics}, {"/health", health}, {"/stats", statistics}, {"/pools", page}};

std::string checked_prefix(std::string prefix)
{
    if (!prefix.empty() && (!prefix.starts_with('/') || prefix.ends_with('/')))
        throw std::invalid_argument("spillway: prefix is \"" + prefix +
                                    "\", but must start with a slash and not end with one");
    return prefix;
}

health_check or_is_open(health_check is_healthy)
{
    if (is_healthy)
        return is_healthy;
    return [](const pool_snapshot& pool) { return !pool.stats.closed; };
}

std::shared_ptr<detail::recorder> recorder_for(const monitor_options& watching)
{
    const duration interval = watching.check_interval;
    if (interval <= duration::zero())
        throw std::invalid_argument("spillway: check_interval is " +
                                    detail::rounded_text(interval) + ", but must be positive");
    const alert_tracker checks_the_thresholds("", watching.thresholds);
    return std::make_shared<detail::recorder>(interval, watching.thresholds);
}

} // namespace

status_handlers::status_handlers(std::string prefix, health_check is_healthy)
    : prefix_(checked_prefix(std::move(prefix))),
      is_healthy_(or_is_open(std::move(is_healthy))),
      recorder_(detail::recorder::shared())
{
}

status_handlers::status_handlers(std::string prefix, health_check is_healthy,
                                 const monitor_options& watching)
    : prefix_(checked_prefix(std::move(prefix))),
      is_healthy_(or_is_open(std::move(is_healthy))),
      recorder_(recorder_for(watching))
{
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

    recorder_->resume();
    const std::string_view query = target.substr(std::min(path.size() + 1, target.size()));
    const bool only_reads = method == http::verb::get || method == http::verb::head;
    response reply = only_reads ? found->make({is_healthy_, *recorder_, query}) : read_only();
    reply.version(version);
    reply.keep_alive(keep_alive);
    reply.prepare_payload();
    if (method == http::verb::head)
        reply.body().clear();
    return reply;
}

} // namespace spillway
