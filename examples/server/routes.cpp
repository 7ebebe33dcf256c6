// SPDX-License-Identifier: BSL-1.0

#include "routes.hpp"

#include "log.hpp"
#include "request_id.hpp"
#include "request_terms.hpp"
#include "work.hpp"

#include <spillway/async.hpp>
#include <spillway/with.hpp>

#include <boost/asio/use_awaitable.hpp>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <charconv>
#include <stdexcept>

namespace example {
namespace {

// A route that hands one number to a function on a pool.
struct offloaded
{
    spillway::label kind;
    std::string_view parameter;
    unsigned usual, most;
    std::string (*work)(unsigned, const std::stop_token&);
};

const offloaded slow_route{spillway::label("query"), "ms", 50, 60'000, call_slow_backend};
const offloaded search_route{spillway::label("search"), "ms", 100, 60'000, call_slow_backend};
const offloaded export_route{spillway::label("export"), "ms", 1'000, 600'000, call_slow_backend};
const offloaded cpu_route{spillway::label("primes"), "n", 100'000, 5'000'000, count_primes};

std::optional<unsigned> parse_query(std::string_view query, const offloaded& route)
{
    if (query.empty())
        return route.usual;
    const std::size_t equals = query.find('=');
    if (equals == std::string_view::npos || query.substr(0, equals) != route.parameter)
        return std::nullopt;
    unsigned value = 0;
    const char* const last = query.data() + query.size();
    const auto [end, error] = std::from_chars(query.data() + equals + 1, last, value);
    if (error != std::errc() || end != last || value > route.most)
        return std::nullopt;
    return value;
}

// The work did not start, so the client or a proxy may safely send the request again.
response unavailable(const boost::system::error_code& refusal)
{
    response reply = text(http::status::service_unavailable, refusal.message());
    reply.set(http::field::retry_after, "1");
    return reply;
}

bool is_overload(const boost::system::error_code& error)
{
    return error != spillway::errc::deadline_exceeded && error != asio::error::operation_aborted;
}

response internal_error(const std::exception& error)
{
    log_error(error.what());
    return text(http::status::internal_server_error, "internal error");
}

asio::awaitable<response> bad_request(std::string cause)
{
    co_return text(http::status::bad_request, cause);
}

asio::awaitable<response> offload(spillway::pool* pool, const offloaded& route,
                                  std::string_view query, spillway::deadline limit)
{
    const std::optional<unsigned> amount = parse_query(query, route);
    if (!amount)
        co_return text(http::status::bad_request, "the query must be " +
                                                      std::string(route.parameter) + "=0 to " +
                                                      std::to_string(route.most));

    const auto work = [&](const std::stop_token& stop) { return route.work(*amount, stop); };
    if (pool == nullptr)
        co_return text(http::status::ok, work({}));

    const spillway::call_options labelled(route.kind);
    const auto answer =
        co_await spillway::with(limit, pool->async_offer(labelled, work, asio::use_awaitable));
    if (!answer && is_overload(answer.error()))
        co_return unavailable(answer.error());
    co_return text(http::status::ok, answer.value()); // throws any other error
}

// A proxy's id is kept, but only if it is safe to put in a header and a log line.
std::string id_for(const request& asked)
{
    static std::atomic<unsigned long long> last_id;
    std::string given(asked["X-Request-Id"]);
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
    if (!given.empty() && given.size() <= 64 && std::ranges::all_of(given, is_plain))
        return given;
    return "r-" + std::to_string(++last_id);
}

} // namespace

asio::awaitable<response> routes::operator()(const request& asked) const
{
    const std::string id = id_for(asked);
    response reply = co_await request_id.with(id, route_under_terms(asked));
    reply.set("X-Request-Id", id);
    co_return reply;
}

asio::awaitable<response> routes::route_under_terms(const request& asked) const
try {
    const std::optional<spillway::call_options> terms = terms_of(asked);
    return terms ? spillway::with(*terms, route(asked)) : route(asked);
} catch (const std::invalid_argument& error) {
    return bad_request(error.what());
}

asio::awaitable<response> routes::route(const request& asked) const
try {
    if (auto reply = status_(asked))
        co_return std::move(*reply);

    if (asked.method() != http::verb::get && asked.method() != http::verb::head) {
        response reply = text(http::status::method_not_allowed, "only GET and HEAD are allowed");
        reply.set(http::field::allow, "GET, HEAD");
        co_return reply;
    }

    const std::string_view target(asked.target().data(), asked.target().size());
    const std::string_view path = target.substr(0, target.find('?'));
    const std::string_view query = target.substr(std::min(path.size() + 1, target.size()));
    if (path == "/fast")
        co_return text(http::status::ok, "hello");
    if (path == "/slow")
        co_return co_await offload(slow_, slow_route, query, deadline_);
    if (path == "/search")
        co_return co_await offload(slow_, search_route, query, deadline_);
    if (path == "/export")
        co_return co_await offload(slow_, export_route, query, deadline_);
    if (path == "/cpu")
        co_return co_await offload(cpu_, cpu_route, query, deadline_);
    co_return text(http::status::not_found, "try /fast, /slow, /search, /export, /cpu or /pools");
} catch (const boost::system::system_error& error) {
    if (error.code() == spillway::errc::deadline_exceeded)
        co_return text(http::status::gateway_timeout, error.code().message());
    if (error.code() == asio::error::operation_aborted)
        throw; // nobody is left to answer
    co_return internal_error(error);
} catch (const std::exception& error) {
    co_return internal_error(error);
}

} // namespace example
