// SPDX-License-Identifier: BSL-1.0
//
// Two shared libraries must see one context and one registry of pools.

#include "plugins.hpp"

#include <iostream>

int main()
{
    const std::string report = call_in_request("r-17", report_request_and_pools);
    std::cout << "The second library saw " << report << '\n';
    return report == "r-17 in first" ? 0 : 1;
}
