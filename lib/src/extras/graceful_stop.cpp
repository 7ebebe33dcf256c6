// SPDX-License-Identifier: BSL-1.0

#include "base/platform/system.hpp"
#include "base/settings.hpp"

#include <spillway/detail/text.hpp>
#include <spillway/graceful_stop.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>

#include <algorithm>
#include <future>
#include <set>
#include <thread>

namespace spillway {
namespace {

void check_plan(const stop_plan& plan)
{
    detail::require_not_negative("grace", plan.grace);
    std::set<const pool*> seen;
    for (const pool& member : plan.pools) {
        if (!seen.insert(&member).second)
            detail::throw_invalid("pools", detail::pool_label(member.name()), "is listed twice");
    }
}

// `on_stop` may post to a full pool and wait there, which must not hold up the deadline.
std::future<void> tell_server(const std::function<void()>& on_stop, detail::time_point deadline)
{
    const auto tell = std::make_shared<std::packaged_task<void()>>([on_stop] {
        if (on_stop)
            on_stop();
    });
    std::future<void> told = tell->get_future();
    try {
        std::thread([tell] { (*tell)(); }).detach();
    } catch (const std::system_error&) { // a process that is out of threads must still stop
        (*tell)();
    }
    told.wait_until(deadline);
    return told;
}

void carry_out(const stop_plan& plan, stop_report& report)
{
    const detail::time_point deadline = detail::deadline_after(plan.grace);
    std::future<void> told = tell_server(plan.on_stop, deadline);
    for (pool& next : plan.pools) {
        const detail::time_point began = detail::now();
        drain_report drained = next.drain(deadline - began);
        report.pools.push_back({next.name(), std::move(drained), detail::now() - began});
    }
    // Stopping the pools releases it from a wait for room, but not from one for a queued handler.
    if (told.wait_for(std::chrono::seconds(1)) == std::future_status::timeout)
        throw std::runtime_error("on_stop did not return");
    told.get();
}

} // namespace

std::string stopped_pool::summary() const
{
    const std::string label = detail::pool_label(name);
    if (drain.finished)
        return label + ": drained in " + detail::rounded_text(took);
    return label + ": not drained after " + detail::rounded_text(took) + ": " +
           std::to_string(drain.still_running) + " still running, " +
           std::to_string(drain.not_run.size()) + " not run, " + std::to_string(drain.aborted) +
           " aborted, " + std::to_string(drain.handlers_left) + " handlers left";
}

bool stop_report::finished() const noexcept
{
    return !error &&
           std::ranges::all_of(pools, [](const stopped_pool& one) { return one.drain.finished; });
}

// The first handler to run on `events` decides: a signal, a request, or the destructor.
struct graceful_stop::state
{
    explicit state(stop_plan wanted) : plan(std::move(wanted)) {}

    void stop_now(int signal)
    {
        events.stop();
        report.signal = signal;
        try {
            carry_out(plan, report);
        } catch (...) {
            report.error = std::current_exception();
        }
        announce_end.set_value();
    }

    const stop_plan plan;
    stop_report report;
    std::promise<void> announce_end;
    const std::shared_future<void> ended = announce_end.get_future();
    boost::asio::io_context events;
    boost::asio::signal_set signals{events};
    std::jthread thread;
};

graceful_stop::graceful_stop(stop_plan plan) : state_(std::make_unique<state>(std::move(plan)))
{
    state& self = *state_;
    check_plan(self.plan);
    for (const int signal : self.plan.signals) {
        try {
            self.signals.add(signal);
        } catch (const boost::system::system_error&) {
            detail::throw_invalid("signals", std::to_string(signal), "cannot be caught");
        }
    }
    self.signals.async_wait(
        [&self](boost::system::error_code, int signal) { self.stop_now(signal); });
    self.thread = std::jthread([&self] {
        detail::platform::name_this_thread("spillway.stop", "");
        self.events.run();
    });
}

graceful_stop::~graceful_stop()
{
    boost::asio::post(state_->events, [&self = *state_] { self.events.stop(); });
    state_->thread.join();
}

void graceful_stop::request()
{
    boost::asio::post(state_->events, [&self = *state_] { self.stop_now(0); });
}

stop_report& graceful_stop::wait()
{
    state_->ended.wait();
    return state_->report;
}

} // namespace spillway
