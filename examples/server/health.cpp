// SPDX-License-Identifier: BSL-1.0

#include "health.hpp"

#include <string_view>

namespace example {

bool is_health_check(const request& asked)
{
    const std::string_view target(asked.target().data(), asked.target().size());
    return (asked.method() == http::verb::get || asked.method() == http::verb::head) &&
           target.substr(0, target.find('?')) == "/health";
}

asio::awaitable<response> say_stopping()
{
    response reply = text(http::status::service_unavailable,
                          R"({"healthy":false,"unhealthy_pools":[],"stopping":true})");
    reply.set(http::field::content_type, "application/json");
    reply.set(http::field::cache_control, "no-store");
    co_return reply;
}

asio::awaitable<response> say_too_many_connections()
{
    response reply = text(http::status::service_unavailable, "too many connections");
    reply.set(http::field::retry_after, "1");
    co_return reply;
}

} // namespace example
