// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "http.hpp"
#include "settings.hpp"

#include <spillway/beast.hpp>
#include <spillway/pool.hpp>

namespace example {

/// What the server does:
///
///   - `/fast` answers on the I/O thread;
///   - `/slow?ms=50`, `/search?ms=100` and `/export?ms=1000` stand for calls to a blocking driver.
///     They share a pool, which knows them by the labels `query`, `search` and `export`;
///   - `/cpu?n=100000` counts the primes below `n`;
///   - `/metrics`, `/health`, `/stats` and `/pools` show the pools.
///
/// `X-Tenant` and `X-Priority` decide whose turn it is in the pools.
/// A request that a pool refuses gets 503, and one that cannot meet its deadline gets 504.
class routes
{
public:
    /// With null pools, the work is done on the I/O threads, as it is in a server without Spillway.
    routes(spillway::pool* slow, spillway::pool* cpu, const settings& chosen)
        : slow_(slow), cpu_(cpu), deadline_(chosen.deadline), status_("", {}, chosen.monitoring)
    {
    }

    asio::awaitable<response> operator()(const request& asked) const;

private:
    asio::awaitable<response> route_under_terms(const request& asked) const;
    asio::awaitable<response> route(const request& asked) const;

    spillway::pool* slow_;
    spillway::pool* cpu_;
    spillway::deadline deadline_;
    spillway::status_handlers status_;
};

} // namespace example
