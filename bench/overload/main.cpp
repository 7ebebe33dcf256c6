// SPDX-License-Identifier: BSL-1.0
//
// Runs one contender against one dependency, as bench/overload/run asks with NAME=VALUE words. It
// prints "ready" and waits for a line of input, so that several can start together.

#include "arrivals.hpp"
#include "closed_loop.hpp"
#include "computation.hpp"
#include "jdk_contender.hpp"
#include "limiter_contender.hpp"
#include "open_loop.hpp"
#include "pool_contender.hpp"
#include "postgres.hpp"
#include "settings.hpp"
#include "simulated_service.hpp"

#include <unistd.h>

#include <functional>
#include <iostream>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace overload {
namespace {

dependency make_dependency(const settings& given)
{
    const std::string& kind = given.text("dependency");
    if (kind == "computation")
        return [] { return computation(); };
    if (kind == "postgres") {
        postgres_connection().create_table(given.count("hot_rows"));
        return [] { return postgres_connection(); };
    }
    if (kind == "simulated") {
        const auto service = std::make_shared<simulated_service>(simulated_service::shape{
            given.count("slots"), given.number("knee"), given.number("thrash")});
        return [service] { return std::bind_front(&simulated_service::serve, service); };
    }
    throw std::invalid_argument("no such dependency: " + kind);
}

std::unique_ptr<contender> make_contender(const settings& given, std::span<request> requests,
                                          const dependency& connect)
{
    const std::string& kind = given.text("contender");
    if (kind == "adaptive")
        return std::make_unique<pool_contender>(adaptive_pool(), connect);
    if (kind == "fixed") {
        return std::make_unique<pool_contender>(
            fixed_pool(given.count("threads"), given.count("queue")), connect);
    }
    if (kind == "jdk") {
        const jdk_contender::setup setup{given.count("threads"), given.count("queue"),
                                         given.text("class_path"), given.text("socket_path")};
        return std::make_unique<jdk_contender>(setup, requests, connect);
    }
    if (kind == "vegas" || kind == "gradient2") {
        limit_model model = kind == "vegas" ? limit_model(vegas()) : limit_model(gradient2());
        if (given.count("windowed") != 0)
            model = windowed(model);
        return std::make_unique<limiter_contender>(model, connect);
    }
    throw std::invalid_argument("no such contender: " + kind);
}

void wait_for_start()
{
    std::cout << "ready" << std::endl;
    if (std::string line; !std::getline(std::cin, line))
        throw std::runtime_error("the input ended before the start");
}

void run(const settings& given)
{
    const double seconds = given.numbers("ends").back();
    const run_timing timing{.length = from_seconds(seconds),
                            .tick_length = from_seconds(given.number("tick")),
                            .patience = from_seconds(given.number("patience"))};
    ::alarm(static_cast<unsigned>(seconds) + 60); // Whatever hangs, the load stops.

    std::vector<request> requests = draw_requests(given);
    if (requests.empty() || timing.tick_length == clock::duration::zero())
        throw std::invalid_argument("rate, ends and tick must allow a request");
    const dependency connect = make_dependency(given);

    if (given.text("contender") == "closed_loop") {
        wait_for_start();
        std::cout << run_closed_loop(connect, given.count("threads"), requests, timing.length,
                                     timing.patience)
                  << '\n';
    } else {
        auto server = make_contender(given, requests, connect);
        wait_for_start();
        std::cout << run_open_loop(std::move(server), requests, timing);
    }
}

} // namespace
} // namespace overload

int main(int argc, char* argv[])
{
    try {
        overload::run(overload::settings({argv + 1, argv + argc}));
        return 0;
    } catch (const std::exception& problem) {
        std::cerr << "bench-overload: " << problem.what() << '\n';
        return 1;
    }
}
