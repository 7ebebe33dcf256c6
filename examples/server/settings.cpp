// SPDX-License-Identifier: BSL-1.0

#include "settings.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <boost/program_options/variables_map.hpp>

#include <iostream>
#include <stdexcept>

namespace example {
namespace {

namespace po = boost::program_options;

int number_between(const po::variables_map& given, const std::string& name, int least, int most)
{
    const int value = given[name].as<int>();
    if (value < least || value > most)
        throw std::invalid_argument("--" + name + " is " + std::to_string(value) +
                                    ", but must be " + std::to_string(least) + " to " +
                                    std::to_string(most));
    return value;
}

asio::ip::address address_from(const std::string& name)
{
    boost::system::error_code error;
    asio::ip::address address = asio::ip::make_address(name, error);
    if (error)
        throw std::invalid_argument("--address is \"" + name + "\", which is not an IP address");
    return address;
}

} // namespace

std::optional<settings> parse_command_line(int argc, char** argv)
{
    settings chosen;
    const auto number = [](auto usual) {
        return po::value<int>()->value_name("N")->default_value(static_cast<int>(usual));
    };
    po::options_description known("Options", 100);
    auto add = known.add_options();
    add("help", "print this");
    add("address", po::value<std::string>()->value_name("IP")->default_value("127.0.0.1"),
        "where to listen");
    add("port", number(8080), "0 takes any free port");
    add("config", po::value<std::string>()->value_name("FILE"),
        "an INI file with the pools [slow] and [cpu]; SIGHUP reloads it");
    add("shared", po::value<int>()->value_name("THREADS"),
        "for comparison: no pools, but one io_context on this many threads");
    add("max-connections", number(chosen.limits.connections), "more get only /health, or 503");
    add("timeout-ms", number(chosen.limits.timeout.count()), "to read a request or write a reply");
    add("deadline-ms", number(chosen.deadline.count()), "to answer a request; then it gets 504");
    add("stuck-ms",
        number(spillway::duration(chosen.monitoring.thresholds.stuck_task) /
               std::chrono::milliseconds(1)),
        "the log and the live page name a task that has run this long");
    add("notice-ms", number(chosen.notice.count()),
        "after SIGTERM, /health says 503 for this long before the port closes");
    add("grace-ms", number(chosen.grace.count()), "for the pools to finish after that");

    po::variables_map given;
    const po::positional_options_description none;
    po::store(po::command_line_parser(argc, argv).options(known).positional(none).run(), given);
    if (given.contains("help")) {
        std::cout << known;
        return std::nullopt;
    }
    if (given.contains("config") && given.contains("shared"))
        throw std::invalid_argument("--shared has no pools, so it takes no --config");

    constexpr int hour_ms = 3'600'000;
    chosen.endpoint = {address_from(given["address"].as<std::string>()),
                       static_cast<asio::ip::port_type>(number_between(given, "port", 0, 65535))};
    chosen.limits.connections = number_between(given, "max-connections", 1, 1'000'000);
    chosen.limits.timeout =
        std::chrono::milliseconds(number_between(given, "timeout-ms", 1, hour_ms));
    chosen.deadline = std::chrono::milliseconds(number_between(given, "deadline-ms", 1, hour_ms));
    chosen.monitoring.thresholds.stuck_task =
        std::chrono::milliseconds(number_between(given, "stuck-ms", 1, hour_ms));
    chosen.notice = std::chrono::milliseconds(number_between(given, "notice-ms", 0, hour_ms));
    chosen.grace = std::chrono::milliseconds(number_between(given, "grace-ms", 0, hour_ms));
    if (given.contains("config"))
        chosen.config_file = given["config"].as<std::string>();
    if (given.contains("shared"))
        chosen.shared_threads = number_between(given, "shared", 1, 1024);
    return chosen;
}

} // namespace example
