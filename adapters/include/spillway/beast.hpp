// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/monitor.hpp>
#include <spillway/prometheus.hpp>

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace spillway {

namespace detail {
class recorder;
} // namespace detail

/// Read-only handlers, to mount in a Beast server, that show every pool of the process:
///
///   - `/metrics`: Prometheus's text format;
///   - `/health`: 200, or 503 with the names of the pools that are not healthy;
///   - `/stats`: each pool's statistics, settings and alerts, and on request its history, as JSON;
///   - `/pools`: a live page, which needs nothing but `/stats` and `/health`.
///
/// While an object or a copy of it lives, a thread keeps the alerts and an hour of history.
///
/// They do no authentication. Thread safety: any number of threads may call one object at once.
class SPILLWAY_DECL status_handlers
{
public:
    using response = boost::beast::http::response<boost::beast::http::string_body>;
    using health_check = std::function<bool(const pool_snapshot&)>;

    /// @param prefix goes before each path, as in `"/admin"`.
    /// @param is_healthy by default, whether the pool is open. A full pool is healthy: a balancer
    /// that took busy servers out would overload the rest.
    /// @throws std::invalid_argument if `prefix` does not start with a slash, or ends with one.
    explicit status_handlers(std::string prefix = "", health_check is_healthy = {});

    /// As above, for a program whose `monitor` does not have the default options. Alerts and
    /// history follow the `check_interval` and `thresholds` of `watching`; its handlers are not
    /// called.
    /// @throws std::invalid_argument also if a monitor would refuse either of those.
    status_handlers(std::string prefix, health_check is_healthy, const monitor_options& watching);

    /// Returns a response that is ready to write, or nothing if the path is not one of these.
    template <class Body, class Fields>
    std::optional<response> operator()(const boost::beast::http::request<Body, Fields>& asked) const
    {
        const auto target = asked.target();
        return answer(asked.method(), {target.data(), target.size()}, asked.version(),
                      asked.keep_alive());
    }

private:
    std::optional<response> answer(boost::beast::http::verb method, std::string_view target,
                                   unsigned version, bool keep_alive) const;

    std::string prefix_;
    health_check is_healthy_;
    std::shared_ptr<detail::recorder> recorder_;
};

} // namespace spillway
