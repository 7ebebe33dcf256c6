// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/drain_report.hpp>

#include <csignal>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace spillway {

class pool;

/// How a program stops.
struct stop_plan
{
    /// Called first, on a thread of its own, while every pool is open: the server should stop
    /// accepting and close its idle connections. The pools' turns begin when it returns, or at the
    /// deadline.
    std::function<void()> on_stop = {};

    /// Drained one after another, and each is open until its turn. So put a pool before those
    /// that its tasks call: the I/O pool first, as a rule.
    std::vector<std::reference_wrapper<pool>> pools = {};

    /// The time for all of it, counted from the signal.
    saturating_duration grace = std::chrono::seconds(25);

    /// The signals that begin the stop. It may be empty.
    std::vector<int> signals = {SIGTERM, SIGINT};
};

/// How one pool's turn ended.
struct SPILLWAY_DECL stopped_pool
{
    std::string name;
    drain_report drain;
    duration took{};

    /// One printable line.
    std::string summary() const;
};

/// How a stop ended.
struct SPILLWAY_DECL stop_report
{
    int signal = 0;                  ///< 0 after `request()`.
    std::exception_ptr error;        ///< What `on_stop` threw, or that it did not return.
    std::vector<stopped_pool> pools; ///< In the plan's order.

    /// Whether there was no error and every pool finished its work in time.
    bool finished() const noexcept;
};

/// Carries out a plan, once, on a signal or on request. It has its own thread, and needs no free
/// worker. The pools must outlive it. Later signals are ignored while it lives.
///
/// Thread safety: `request` and `wait` may be called from any thread at any time.
class SPILLWAY_DECL graceful_stop
{
public:
    /// The signals are caught from here on.
    /// @throws std::invalid_argument for a negative grace, a pool that is listed twice, or a
    /// signal that cannot be caught.
    explicit graceful_stop(stop_plan plan);

    graceful_stop(const graceful_stop&) = delete;
    graceful_stop& operator=(const graceful_stop&) = delete;

    /// Waits for a stop that has begun. It does not begin one.
    ~graceful_stop();

    /// Begins the stop as a signal would, and returns at once.
    void request();

    /// Waits until a stop has begun and ended. A task of one of the pools that calls this keeps
    /// its pool from finishing.
    stop_report& wait();

private:
    struct state;
    std::unique_ptr<state> state_;
};

} // namespace spillway
