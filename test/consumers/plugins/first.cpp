// SPDX-License-Identifier: BSL-1.0
#include "plugins.hpp"

std::string call_in_request(const std::string& id, std::string (*report)())
{
    spillway::pool first({.name = "first", .queue = spillway::bounded(1, spillway::reject)});
    return request_id.with(id, [&] { return first.submit(report).get(); });
}
