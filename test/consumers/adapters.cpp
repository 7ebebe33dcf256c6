// SPDX-License-Identifier: BSL-1.0
//
// A user's program that calls into every adapter.

#include <spillway/beast.hpp>
#include <spillway/config.hpp>
#include <spillway/log.hpp>
#include <spillway/prometheus.hpp>

#include <fstream>
#include <iostream>

int main()
{
    namespace http = boost::beast::http;

    std::ofstream("pools.ini") << "[reports]\nqueue = synchronous\nwhen_full = reject\n";
    const spillway::configured_pools pools("pools.ini", [](spillway::options settings) {
        return spillway::logged(std::move(settings));
    });

    const spillway::status_handlers status;
    const auto page = status(http::request<http::string_body>(http::verb::get, "/metrics", 11));
    const std::string label = "name=\"reports\"";
    const bool listed = page && page->body().find(label) != std::string::npos &&
                        spillway::prometheus_text().find(label) != std::string::npos;
    std::cout << "The configured pool is " << (listed ? "in" : "missing from") << " the metrics\n";
    return listed ? 0 : 1;
}
