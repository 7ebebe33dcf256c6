// SPDX-License-Identifier: BSL-1.0

// An HTTP server with an I/O pool and two isolated pools, so that neither a slow backend nor heavy
// computing can hold up the other routes. routes.hpp lists them; run it with --help for options.

#include "listener.hpp"
#include "log.hpp"
#include "reloader.hpp"
#include "routes.hpp"
#include "settings.hpp"

#include <spillway/config.hpp>
#include <spillway/graceful_stop.hpp>
#include <spillway/log.hpp>
#include <spillway/monitor.hpp>

#include <boost/asio/steady_timer.hpp>

#include <iostream>
#include <thread>
#include <vector>

namespace {

using namespace example;
using namespace std::chrono_literals;
using pool_list = std::vector<std::reference_wrapper<spillway::pool>>;

void announce(const listener& server)
{
    std::cout << "listening on http://" << server.endpoint() << std::endl;
}

// Serves until SIGTERM or SIGINT. `backends` are drained in their order, after the I/O pool.
int serve(const settings& chosen, const routes& handler, pool_list backends)
{
    // The limit on connections bounds this pool's work.
    spillway::pool io(spillway::logged({.name = "io", .queue = spillway::unbounded()}),
                      spillway::held);
    listener server(io.get_executor(), chosen.endpoint, chosen.limits, handler);
    const spillway::monitor watch(spillway::logged(chosen.monitoring));

    pool_list pools = std::move(backends);
    pools.insert(pools.begin(), io);
    const auto leave = [&] { // on a thread of its own, while every pool is open
        server.give_notice();
        std::this_thread::sleep_for(chosen.notice);
        server.stop();
    };
    spillway::graceful_stop stop(
        {.on_stop = leave, .pools = pools, .grace = chosen.notice + chosen.grace});
    announce(server);
    io.run();

    const spillway::stop_report& report = stop.wait();
    spillway::log_report(report);
    // If the time ran out, tasks may still be returning, and they refer to the I/O pool.
    for (spillway::pool& each : pools)
        each.join();
    return report.finished() ? 0 : 1;
}

int serve_with_usual_pools(const settings& chosen)
{
    const reloader on_hangup(nullptr);
    spillway::pool slow(spillway::logged({
        .name = "slow",
        .max_threads = 200,
        .keep_alive = 10s,
        .queue = spillway::bounded(200ms, spillway::reject),
        .growth = spillway::growth_order::adaptive,
    }));
    spillway::pool cpu(spillway::logged({
        .name = "cpu",
        .queue = spillway::bounded(64, spillway::reject),
        .max_queue_time = 2s,
    }));
    return serve(chosen, routes(&slow, &cpu, chosen), {slow, cpu});
}

int serve_with_configured_pools(const settings& chosen)
{
    spillway::configured_pools pools(*chosen.config_file, [](spillway::options from_file) {
        return spillway::logged(std::move(from_file));
    });
    const reloader on_hangup(&pools);
    const pool_list all = pools.all(); // a pool may spill to one before it, so the last goes first
    return serve(chosen, routes(&pools.at("slow"), &pools.at("cpu"), chosen),
                 {all.rbegin(), all.rend()});
}

// The same server without Spillway, for comparison.
int serve_on_shared_threads(settings chosen)
{
    // The work blocks its connection, so watching would only add turns in the one queue.
    chosen.limits.cancel_on_hang_up = false;
    const reloader on_hangup(nullptr);
    asio::io_context io;
    listener server(io.get_executor(), chosen.endpoint, chosen.limits,
                    routes(nullptr, nullptr, chosen));
    asio::signal_set signals(io, SIGTERM, SIGINT);
    asio::steady_timer notice(io);
    signals.async_wait([&](const boost::system::error_code&, int) {
        server.give_notice();
        notice.expires_after(chosen.notice);
        notice.async_wait([&](const boost::system::error_code&) { server.stop(); });
    });
    announce(server);

    std::vector<std::jthread> group(*chosen.shared_threads);
    for (std::jthread& thread : group)
        thread = std::jthread([&] { io.run(); });
    return 0;
}

} // namespace

int main(int argc, char** argv)
try {
    const std::optional<settings> chosen = parse_command_line(argc, argv);
    if (!chosen)
        return 0;
    start_logging();
    if (chosen->shared_threads)
        return serve_on_shared_threads(*chosen);
    if (chosen->config_file)
        return serve_with_configured_pools(*chosen);
    return serve_with_usual_pools(*chosen);
} catch (const std::exception& error) {
    std::cerr << "server: " << error.what() << '\n';
    return 2;
}
