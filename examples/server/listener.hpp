// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "http.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <list>
#include <memory>

namespace example {

class connection;

/// Accepts connections and serves HTTP on them. It works on any executor, whose threads must have
/// left before it is destroyed.
class listener
{
public:
    /// @throws boost::system::system_error if the endpoint cannot be bound.
    listener(const asio::any_io_executor& executor, const asio::ip::tcp::endpoint& endpoint,
             const http_limits& limits, request_handler handler);

    asio::ip::tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }

    /// Stops accepting. Every request that has begun to arrive is still answered, and then the
    /// executor runs out of work. May be called from any thread.
    void stop();

private:
    asio::awaitable<void> accept_until_stopped();
    void accept_backlog();
    void serve(asio::ip::tcp::socket socket);

    asio::any_io_executor executor_;
    http_limits limits_;
    request_handler handler_;

    // The acceptor's executor is a strand, which guards these three.
    asio::ip::tcp::acceptor acceptor_;
    std::list<std::shared_ptr<connection>> connections_;
    bool is_stopping_ = false;
};

} // namespace example
