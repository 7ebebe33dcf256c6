// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "http.hpp"

#include <spillway/beast.hpp>
#include <spillway/pool.hpp>

namespace example {

/// What the server does:
///
///   - `/fast` answers on the I/O thread;
///   - `/slow?ms=50` stands for a call to a blocking driver;
///   - `/cpu?n=100000` counts the primes below `n`;
///   - `/metrics`, `/health`, `/stats` and `/pools` show the pools.
class routes
{
public:
    /// With null pools, the work is done on the I/O threads, as it is in a server without Spillway.
    routes(spillway::pool* slow, spillway::pool* cpu) : slow_(slow), cpu_(cpu) {}

    asio::awaitable<response> operator()(const request& asked) const;

private:
    asio::awaitable<response> route(const request& asked) const;

    spillway::pool* slow_;
    spillway::pool* cpu_;
    spillway::status_handlers status_;
};

} // namespace example
