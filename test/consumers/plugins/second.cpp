// SPDX-License-Identifier: BSL-1.0
#include "plugins.hpp"

std::string report_request_and_pools()
{
    std::string report = request_id.get() ? *request_id.get() : "no request";
    spillway::for_each_pool([&](spillway::pool& pool) { report += " in " + pool.name(); });
    return report;
}
