// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>

namespace example {

namespace asio = boost::asio;
namespace http = boost::beast::http;

using request = http::request<http::string_body>;
using response = http::response<http::string_body>;

/// Answers one request. It runs on the connection's strand, so it must not block. It is cancelled
/// if the client hangs up, and may then throw `operation_aborted`.
using request_handler = std::function<asio::awaitable<response>(const request&)>;

/// What clients may cost the server.
struct http_limits
{
    std::chrono::milliseconds timeout{30'000}; ///< To read one request, or to write one response.
    std::size_t connections = 10'000;          ///< More get only a health check, or 503.
    std::size_t body_bytes = 65'536;
    bool cancel_on_hang_up = true;
    bool keep_alive = true; ///< Whether a connection may have more than one request.
};

/// A response of one line of plain text.
inline response text(http::status status, const std::string& line)
{
    response reply(status, 11, line + '\n');
    reply.set(http::field::content_type, "text/plain; charset=utf-8");
    reply.prepare_payload();
    return reply;
}

} // namespace example
