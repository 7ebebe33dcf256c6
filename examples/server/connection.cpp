// SPDX-License-Identifier: BSL-1.0

#include "connection.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/read_size.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include <string_view>

namespace example {
namespace {

using boost::system::error_code;

// How long bytes that a client has already sent may take to arrive.
constexpr std::chrono::milliseconds linger(250);

// Beast limits the header and the body, but buffers a chunk's size, its extensions and the trailer
// until they end. This is above its limit on the header, so that one is still reported as such.
constexpr std::size_t most_unparsed_bytes = 16'384;

// Newer versions of Beast give up on a long chunk header before the buffer is full, with the error
// of a malformed one. They find those only once the line has ended.
bool is_endless_chunk_header(error_code error, asio::const_buffer unparsed)
{
    const std::string_view bytes(static_cast<const char*>(unparsed.data()), unparsed.size());
    // The bytes may begin with the line end of the chunk before.
    return error == http::error::bad_chunk_extension && bytes.find("\r\n", 1) == bytes.npos;
}

http::status status_for(error_code error)
{
    if (error == http::error::body_limit || error == http::error::buffer_overflow)
        return http::status::payload_too_large;
    return error == http::error::header_limit ? http::status::request_header_fields_too_large
                                              : http::status::bad_request;
}

// What to say about a request that could not be read; nothing if the client is gone or silent.
std::optional<response> complaint(error_code error)
{
    const bool is_http = error.category() == make_error_code(http::error::bad_target).category();
    if (!is_http || error == http::error::end_of_stream)
        return std::nullopt;
    response reply = text(status_for(error), error.message());
    reply.keep_alive(false);
    return reply;
}

} // namespace

connection::connection(asio::ip::tcp::socket socket, const http_limits& limits,
                       const request_handler& handler)
    : stream_(std::move(socket)), limits_(limits), handler_(handler), buffer_(most_unparsed_bytes)
{
}

asio::awaitable<void> connection::serve()
{
    error_code error;
    while (std::optional<response> reply = co_await next_response()) {
        stream_.expires_after(limits_.timeout);
        co_await http::async_write(stream_, *reply,
                                   asio::redirect_error(asio::use_awaitable, error));
        if (error)
            break;
        if (!reply->keep_alive()) {
            co_await close_gently();
            break;
        }
    }
}

asio::awaitable<std::optional<response>> connection::next_response()
{
    error_code error;
    parser_.emplace().body_limit(limits_.body_bytes);
    stream_.expires_after(has_hung_up_ ? std::chrono::milliseconds(0) : limits_.timeout);
    co_await http::async_read(stream_, buffer_, *parser_,
                              asio::redirect_error(asio::use_awaitable, error));
    const request asked = parser_->release();
    parser_.reset();
    if (is_endless_chunk_header(error, buffer_.data()))
        error = http::error::buffer_overflow;
    if (error)
        co_return complaint(error);

    std::optional<response> reply = co_await answer_unless_hung_up(asked);
    if (!reply)
        co_return std::nullopt;
    const bool is_last = is_stopping_ && buffer_.size() == 0; // pipelined requests count too
    reply->version(asked.version());
    reply->keep_alive(limits_.keep_alive && asked.keep_alive() && !is_last);
    if (asked.method() == http::verb::head)
        reply->body().clear();
    co_return reply;
}

// Not `a || b`, which would go on waiting for a hang-up after the handler had thrown.
asio::awaitable<std::optional<response>> connection::answer_unless_hung_up(const request& asked)
try {
    if (!limits_.cancel_on_hang_up)
        co_return co_await handler_(asked);
    const auto strand = stream_.get_executor();
    auto both = asio::experimental::make_parallel_group(
        asio::co_spawn(strand, handler_(asked), asio::deferred),
        asio::co_spawn(strand, await_hang_up(), asio::deferred));
    auto [order, failure, reply, watch_failure] =
        co_await both.async_wait(asio::experimental::wait_for_one(), asio::use_awaitable);
    if (failure)
        std::rethrow_exception(failure);
    co_return std::move(reply);
} catch (const boost::system::system_error& error) {
    if (error.code() != asio::error::operation_aborted)
        throw;
    co_return std::nullopt;
}

// The end of the stream comes after any pipelined requests, so those are read and kept.
asio::awaitable<void> connection::await_hang_up()
{
    if (has_hung_up_)
        co_return;
    error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    while (const std::size_t room = boost::beast::read_size(buffer_, 4096)) {
        const std::size_t bytes =
            co_await stream_.socket().async_read_some(buffer_.prepare(room), token);
        buffer_.commit(bytes);
        has_hung_up_ = error && error != asio::error::operation_aborted;
        if (error)
            co_return;
    }
    // With the buffer full, only a reset can be seen.
    co_await stream_.socket().async_wait(asio::socket_base::wait_error, token);
}

// Closing a socket that has unread bytes resets it, and the client may then lose the response.
asio::awaitable<void> connection::close_gently()
{
    error_code error;
    stream_.socket().shutdown(asio::socket_base::shutdown_send, error);
    stream_.expires_after(linger);
    buffer_.clear(); // it may be full
    while (!error)
        co_await stream_.async_read_some(buffer_.prepare(4096),
                                         asio::redirect_error(asio::use_awaitable, error));
}

void connection::stop()
{
    asio::co_spawn(stream_.get_executor(), close_when_idle(weak_from_this()), asio::detached);
}

asio::awaitable<void> connection::close_when_idle(std::weak_ptr<connection> target)
{
    asio::steady_timer timer(co_await asio::this_coro::executor);
    while (std::shared_ptr<connection> self = target.lock()) {
        // The first round only raises the flag, because a request may be on its way.
        if (std::exchange(self->is_stopping_, true) && self->is_idle())
            self->stream_.socket().cancel();
        self.reset();
        timer.expires_after(linger);
        co_await timer.async_wait(asio::use_awaitable);
    }
}

bool connection::is_idle()
{
    error_code error;
    return parser_ && !parser_->got_some() && stream_.socket().available(error) == 0 && !error;
}

} // namespace example
