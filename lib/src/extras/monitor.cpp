// SPDX-License-Identifier: BSL-1.0

#include "base/platform/system.hpp"
#include "base/settings.hpp"

#include <spillway/detail/text.hpp>
#include <spillway/monitor.hpp>
#include <spillway/pool.hpp>
#include <spillway/registry.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <list>
#include <mutex>

namespace spillway {
namespace {

void write_monitor_line(const std::string& line)
{
    std::fputs(("spillway: " + line + '\n').c_str(), stderr);
}

template <class Function>
void call_reporting_errors(Function function)
{
    try {
        function();
    } catch (...) {
        write_monitor_line("monitor: " +
                           detail::printable(detail::message_of(std::current_exception())));
    }
}

class pool_watcher
{
public:
    // The first look is taken here, so that all that follows the monitor's creation is seen.
    explicit pool_watcher(monitor_options settings) : settings_(std::move(settings))
    {
        take_snapshots();
        for (watched& one : pools_) {
            one.baseline = one.at_last_status = one.latest;
            one.running.clear();
        }
    }

    void run(const std::stop_token& stop)
    {
        std::mutex mutex;
        std::condition_variable_any stopped;
        std::unique_lock lock(mutex);
        while (!stopped.wait_until(lock, stop, detail::deadline_after(settings_.check_interval),
                                   [&] { return stop.stop_requested(); }))
            call_reporting_errors([this] { check(); });
    }

private:
    struct watched
    {
        const pool* address; // never followed: the pool may be gone
        std::string name;
        alert_tracker tracker;
        pool_stats latest = {}, at_last_status = {};
        std::optional<pool_stats> baseline = pool_stats{}; // until the tracker has seen it
        std::vector<running_task> running = {}; // only during a check that finds one stuck
    };

    // Returns the pools that are gone. No handler runs here, under the registry's lock.
    std::list<watched> take_snapshots()
    {
        std::list<watched> unseen = std::exchange(pools_, {});
        for_each_pool([&](const pool& found) {
            const auto known = std::ranges::find_if(unseen, [&](const watched& one) {
                return one.address == &found && one.name == found.name();
            });
            if (known == unseen.end())
                pools_.push_back(
                    {&found, found.name(), alert_tracker(found.name(), settings_.thresholds)});
            else
                pools_.splice(pools_.end(), unseen, known);
            watched& one = pools_.back();
            one.latest = found.stats();
            if (one.latest.longest_running >= settings_.thresholds.stuck_task &&
                !one.tracker.is_raised(alert_kind::stuck_task))
                one.running = found.running();
        });
        return unseen;
    }

    void check()
    {
        for (watched& gone : take_snapshots())
            deliver(gone.tracker.finish());

        const detail::time_point time = detail::now();
        const bool status_is_due = time - last_status_ >= settings_.status_interval;
        if (status_is_due) // without drifting by a part of a check each time
            last_status_ = time - (time - last_status_) % settings_.status_interval;
        for (watched& one : pools_) {
            const std::vector<running_task> running = std::exchange(one.running, {});
            const context oldest = running.empty() ? context() : running.front().context;
            if (const auto first = std::exchange(one.baseline, {}))
                deliver(one.tracker.observe(*first, last_check_), oldest);
            deliver(one.tracker.observe(one.latest, time), oldest);
            if (status_is_due)
                write_status(one);
        }
        last_check_ = time;
    }

    void write_status(watched& one) const
    {
        const std::string line =
            status_line(one.name, one.latest, std::exchange(one.at_last_status, one.latest));
        call_reporting_errors([&] {
            settings_.on_status ? settings_.on_status(one.name, line) : write_monitor_line(line);
        });
    }

    void deliver(const std::vector<alert>& changes, const context& of_oldest_task = {}) const
    {
        for (const alert& change : changes) {
            call_reporting_errors([&] {
                const context_scope scope(change.kind == alert_kind::stuck_task
                                              ? detail::without_deadline(of_oldest_task)
                                              : context());
                settings_.on_alert ? settings_.on_alert(change)
                                   : write_monitor_line(change.message);
            });
        }
    }

    monitor_options settings_;
    std::list<watched> pools_;
    detail::time_point last_check_ = detail::now();
    detail::time_point last_status_ = last_check_;
};

} // namespace

monitor::monitor(monitor_options settings)
{
    detail::require_positive("check_interval", settings.check_interval);
    detail::require_positive("status_interval", settings.status_interval);
    const alert_tracker checks_the_thresholds("", settings.thresholds);
    thread_ = std::jthread(
        [watcher = pool_watcher(std::move(settings))](const std::stop_token& stop) mutable {
            detail::platform::name_this_thread("spillway.mon", "");
            watcher.run(stop);
        });
}

} // namespace spillway
