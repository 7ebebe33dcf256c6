// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "log.hpp"

#include <spillway/config.hpp>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>

#include <csignal>

namespace example {

/// Reloads the pools' file on each SIGHUP. It has its own thread, because reading a file blocks,
/// and because an overloaded server is the one that most needs new limits.
class reloader
{
public:
    /// With null, a SIGHUP is only logged. Left alone, it would end the process.
    explicit reloader(spillway::configured_pools* pools) : pools_(pools) { await_signal(); }

    ~reloader()
    {
        thread_.stop();
        thread_.join();
    }

private:
    void await_signal()
    {
        hangup_.async_wait([this](const boost::system::error_code& error, int) {
            if (error)
                return;
            reload();
            await_signal();
        });
    }

    void reload()
    try {
        if (pools_ == nullptr) {
            log_info("nothing to reload: the server was started without --config");
            return;
        }
        for (const std::string& change : pools_->reload())
            log_info(change);
        log_info("reloaded");
    } catch (const spillway::config_error& error) {
        log_error(std::string("not reloaded: ") + error.what());
    }

    spillway::configured_pools* pools_;
    boost::asio::thread_pool thread_{1};
    boost::asio::signal_set hangup_{thread_, SIGHUP};
};

} // namespace example
