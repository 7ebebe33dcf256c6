// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "http.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include <atomic>
#include <list>
#include <memory>

namespace example {

class connection;

/// Accepts connections and serves HTTP on them. It works on any executor, whose threads must have
/// left before it is destroyed.
///
/// Over the limit on connections it takes a few spare ones, each for one prompt request. A health
/// check is answered there and anything else is refused: if it waited, so would the checks behind
/// it.
class listener
{
public:
    /// @throws boost::system::system_error if the endpoint cannot be bound.
    listener(const asio::any_io_executor& executor, const asio::ip::tcp::endpoint& endpoint,
             const http_limits& limits, request_handler handler);

    asio::ip::tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }

    /// From now on a health check gets 503, and all else is served as before. May be called from
    /// any thread.
    void give_notice() { has_given_notice_ = true; }

    /// Stops accepting. Every request that has begun to arrive is still answered, and then the
    /// executor runs out of work. May be called from any thread.
    void stop();

private:
    // Connections that are served alike.
    struct group
    {
        const http_limits limits;
        const request_handler handler;
        std::list<std::shared_ptr<connection>> members = {};

        bool has_room() const { return members.size() < limits.connections; }
    };

    asio::awaitable<void> accept_until_stopped();
    void accept_backlog();
    void serve(asio::ip::tcp::socket socket, group& among);
    asio::awaitable<response> answer(const request& asked) const;
    asio::awaitable<response> answer_over_limit(const request& asked) const;

    asio::any_io_executor executor_;
    request_handler handler_;
    std::atomic<bool> has_given_notice_ = false;

    // The acceptor's executor is a strand, which guards the rest.
    asio::ip::tcp::acceptor acceptor_;
    asio::steady_timer pause_;
    group regular_;
    group spare_;
    bool is_stopping_ = false;
};

} // namespace example
