// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "http.hpp"

#include <spillway/monitor.hpp>

#include <boost/asio/ip/tcp.hpp>

#include <chrono>
#include <optional>
#include <string>

namespace example {

/// What the command line says.
struct settings
{
    asio::ip::tcp::endpoint endpoint;
    http_limits limits;
    std::chrono::milliseconds deadline{5'000};
    std::chrono::milliseconds notice{1'000};
    std::chrono::milliseconds grace{10'000};
    spillway::monitor_options monitoring; ///< For the log and the live page alike.
    std::optional<std::string> config_file;
    std::optional<std::size_t> shared_threads;
};

/// Returns nothing after printing the help.
/// @throws std::exception naming the option that is wrong.
std::optional<settings> parse_command_line(int argc, char** argv);

} // namespace example
