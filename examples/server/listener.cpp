// SPDX-License-Identifier: BSL-1.0

#include "listener.hpp"

#include "connection.hpp"
#include "health.hpp"
#include "log.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>

namespace example {

using asio::ip::tcp;

namespace {

// The time is short, so that silent clients cannot keep a health check waiting for long.
http_limits spare_limits(http_limits limits)
{
    limits.connections = 64;
    limits.timeout = std::min(limits.timeout, std::chrono::milliseconds(500));
    limits.cancel_on_hang_up = false;
    limits.keep_alive = false;
    return limits;
}

} // namespace

listener::listener(const asio::any_io_executor& executor, const tcp::endpoint& endpoint,
                   const http_limits& limits, request_handler handler)
    : executor_(executor),
      handler_(std::move(handler)),
      acceptor_(asio::make_strand(executor), endpoint),
      pause_(acceptor_.get_executor()),
      regular_{limits, [this](const request& asked) { return answer(asked); }},
      spare_{spare_limits(limits),
             [this](const request& asked) { return answer_over_limit(asked); }}
{
    acceptor_.non_blocking(true);
    asio::co_spawn(acceptor_.get_executor(), accept_until_stopped(), log_exception);
}

void listener::stop()
{
    asio::post(acceptor_.get_executor(), [this] {
        if (!std::exchange(is_stopping_, true))
            acceptor_.cancel();
    });
}

asio::awaitable<void> listener::accept_until_stopped()
{
    boost::system::error_code error, last_logged;
    while (!is_stopping_) {
        if (regular_.has_room() || spare_.has_room()) {
            tcp::socket socket(asio::make_strand(executor_));
            co_await acceptor_.async_accept(socket,
                                            asio::redirect_error(asio::use_awaitable, error));
            if (!error) {
                serve(std::move(socket), regular_.has_room() ? regular_ : spare_);
                continue;
            }
            if (error == asio::error::operation_aborted)
                continue;
            if (std::exchange(last_logged, error) != error)
                log_error("cannot accept: " + error.message());
        }
        // Out of connections or of file descriptors: trying again at once would only spin.
        pause_.expires_after(std::chrono::milliseconds(50));
        co_await pause_.async_wait(asio::redirect_error(asio::use_awaitable, error));
    }

    accept_backlog();
    acceptor_.close();
    for (const std::shared_ptr<connection>& each : regular_.members) // spare ones soon end anyway
        each->stop();
}

// These clients are connected and may have sent a request. Closing the acceptor would reset them.
void listener::accept_backlog()
{
    boost::system::error_code error;
    for (int i = 0; i < tcp::acceptor::max_listen_connections && !error; ++i) {
        tcp::socket socket = acceptor_.accept(asio::make_strand(executor_), error);
        if (!error)
            serve(std::move(socket), regular_);
    }
}

void listener::serve(tcp::socket socket, group& among)
{
    const asio::any_io_executor strand = socket.get_executor();
    const auto place = among.members.insert(
        among.members.end(),
        std::make_shared<connection>(std::move(socket), among.limits, among.handler));
    const auto forget = [this, &among, place](const std::exception_ptr& error) {
        among.members.erase(place);
        pause_.cancel(); // there is room again
        log_exception(error);
    };
    asio::co_spawn(strand, (*place)->serve(),
                   asio::bind_executor(acceptor_.get_executor(), forget));
}

asio::awaitable<response> listener::answer(const request& asked) const
{
    if (has_given_notice_ && is_health_check(asked))
        return say_stopping();
    return handler_(asked);
}

asio::awaitable<response> listener::answer_over_limit(const request& asked) const
{
    return is_health_check(asked) ? answer(asked) : say_too_many_connections();
}

} // namespace example
