// SPDX-License-Identifier: BSL-1.0

#include "listener.hpp"

#include "connection.hpp"
#include "log.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace example {

using asio::ip::tcp;

listener::listener(const asio::any_io_executor& executor, const tcp::endpoint& endpoint,
                   const http_limits& limits, request_handler handler)
    : executor_(executor),
      limits_(limits),
      handler_(std::move(handler)),
      acceptor_(asio::make_strand(executor), endpoint)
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
    asio::steady_timer pause(acceptor_.get_executor());
    boost::system::error_code error, last_logged;
    while (!is_stopping_) {
        if (connections_.size() < limits_.connections) {
            tcp::socket socket(asio::make_strand(executor_));
            co_await acceptor_.async_accept(socket,
                                            asio::redirect_error(asio::use_awaitable, error));
            if (!error) {
                serve(std::move(socket));
                continue;
            }
            if (error == asio::error::operation_aborted)
                continue;
            if (std::exchange(last_logged, error) != error)
                log_error("cannot accept: " + error.message());
        }
        // Out of connections or of file descriptors: trying again at once would only spin.
        pause.expires_after(std::chrono::milliseconds(50));
        co_await pause.async_wait(asio::use_awaitable);
    }

    accept_backlog();
    acceptor_.close();
    for (const std::shared_ptr<connection>& each : connections_)
        each->stop();
}

// These clients are connected and may have sent a request. Closing the acceptor would reset them.
void listener::accept_backlog()
{
    boost::system::error_code error;
    for (int i = 0; i < tcp::acceptor::max_listen_connections && !error; ++i) {
        tcp::socket socket = acceptor_.accept(asio::make_strand(executor_), error);
        if (!error)
            serve(std::move(socket));
    }
}

void listener::serve(tcp::socket socket)
{
    const asio::any_io_executor strand = socket.get_executor();
    const auto place = connections_.insert(
        connections_.end(), std::make_shared<connection>(std::move(socket), limits_, handler_));
    const auto forget = [this, place](const std::exception_ptr& error) {
        connections_.erase(place);
        log_exception(error);
    };
    asio::co_spawn(strand, (*place)->serve(),
                   asio::bind_executor(acceptor_.get_executor(), forget));
}

} // namespace example
