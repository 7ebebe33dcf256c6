// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "dependency.hpp"
#include "request.hpp"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <span>
#include <stop_token>
#include <thread>
#include <vector>

namespace overload {

// Returns how many calls a second end within `patience`, when each of `callers` threads makes one
// after another with no pool between. The requests only lend their costs.
inline double run_closed_loop(const dependency& connect, std::size_t callers,
                              std::span<const request> requests, clock::duration length,
                              clock::duration patience)
{
    std::atomic<std::size_t> started = 0;
    std::atomic<std::size_t> answered = 0;
    const auto keep_calling = [&](const std::stop_token& stop, const connection& call) {
        while (!stop.stop_requested()) {
            const auto deadline = clock::now() + patience;
            const double cost = requests[started++ % requests.size()].cost;
            if (call(cost, stop) && clock::now() <= deadline)
                ++answered;
        }
    };

    std::vector<connection> connections;
    while (connections.size() < callers)
        connections.push_back(connect());
    std::vector<std::jthread> threads;
    for (const connection& call : connections)
        threads.emplace_back(keep_calling, std::cref(call));

    std::this_thread::sleep_for(patience); // Until the calls are out of step.
    const auto start = clock::now();
    const std::size_t before = answered;
    std::this_thread::sleep_for(length);
    const auto count = static_cast<double>(answered - before);
    return count / std::chrono::duration<double>(clock::now() - start).count();
}

} // namespace overload
