// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "http.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>

#include <memory>
#include <optional>

namespace example {

/// One client. Everything but `stop` runs on the socket's executor, which must be a strand.
class connection : public std::enable_shared_from_this<connection>
{
public:
    connection(asio::ip::tcp::socket socket, const http_limits& limits,
               const request_handler& handler);

    /// Answers requests until the client leaves, errs or is too slow, or `stop` takes effect.
    asio::awaitable<void> serve();

    /// Makes the next response the last, or closes the connection soon if no request comes.
    void stop();

private:
    asio::awaitable<std::optional<response>> next_response();
    asio::awaitable<std::optional<response>> answer_unless_hung_up(const request& asked);
    asio::awaitable<void> await_hang_up();
    asio::awaitable<void> close_gently();
    static asio::awaitable<void> close_when_idle(std::weak_ptr<connection> target);
    bool is_idle();

    boost::beast::tcp_stream stream_;
    const http_limits& limits_;
    const request_handler& handler_;
    boost::beast::flat_buffer buffer_;
    std::optional<http::request_parser<http::string_body>> parser_; // only while reading
    bool is_stopping_ = false;
    bool has_hung_up_ = false; // Asio reports that once: another read would wait for ever
};

} // namespace example
