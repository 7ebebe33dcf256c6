// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/test/unit_test.hpp>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>

namespace support {

/// Runs `body` in a new process, by running the current test case there, and returns what it wrote
/// to standard error. If it calls `std::terminate`, the text ends with "terminated".
template <class Body>
std::string standard_error_of(Body body)
{
    namespace framework = boost::unit_test::framework;
    const auto& suite = framework::master_test_suite();
    if (suite.argv[suite.argc - 1] == std::string("child")) {
        std::set_terminate([] {
            std::fputs("terminated", stderr);
            std::_Exit(1);
        });
        body();
        std::_Exit(0);
    }

    const std::string command = "/proc/" + std::to_string(getpid()) +
                                "/exe --run_test=" + framework::current_test_case().full_name() +
                                " -- child 2>&1 >/dev/null";
    FILE* const child = popen(command.c_str(), "r");
    BOOST_REQUIRE(child);
    std::string text;
    for (int c = std::fgetc(child); c != EOF; c = std::fgetc(child))
        text += static_cast<char>(c);
    pclose(child);
    return text;
}

} // namespace support
