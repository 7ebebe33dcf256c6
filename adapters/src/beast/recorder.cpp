// SPDX-License-Identifier: BSL-1.0

#include "recorder.hpp"

#include <spillway/monitor.hpp>

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

namespace spillway::detail {
namespace {

// A thread started meanwhile takes no signal, so the program may still block one and wait for it.
class all_signals_blocked
{
public:
    all_signals_blocked() noexcept
    {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before_);
    }
    all_signals_blocked(const all_signals_blocked&) = delete;
    all_signals_blocked& operator=(const all_signals_blocked&) = delete;
    ~all_signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

// A held pool survives a fork, but not if its lock was taken by a thread that the child lacks.
std::vector<pool_snapshot> snapshot_between_forks()
{
    static constinit pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
    constexpr auto lock = [] { pthread_mutex_lock(&reading); };
    constexpr auto unlock = [] { pthread_mutex_unlock(&reading); };
    [[maybe_unused]] static const int registered = pthread_atfork(lock, unlock, unlock);

    lock();
    const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> held(&reading,
                                                                           pthread_mutex_unlock);
    return snapshot_pools();
}

} // namespace

class recorder::recording
{
public:
    // The first look is taken here, so that all that follows is seen.
    recording(duration interval, const alert_thresholds& thresholds) : thresholds_(thresholds)
    {
        look(snapshot_between_forks(), false);
        const all_signals_blocked inherited;
        thread_ =
            std::jthread([this, interval](const std::stop_token& stop) { run(interval, stop); });
    }

    bool is_of_this_process() const noexcept { return process_ == getpid(); }

    history_report report(const history_query& wanted) const
    {
        history_report made{.run = std::to_string(process_) + '-' +
                                   std::to_string(wall_start_.count()),
                            .stuck_task = thresholds_.stuck_task};
        const std::lock_guard lock(mutex_);
        made.now = std::max(elapsed_time(), last_look_);
        for (const auto& [id, history] : pools_) {
            const auto asked = wanted.find(id);
            made.pools[id] = history.after(asked == wanted.end() ? moment::max() : asked->second);
        }
        return made;
    }

private:
    // It goes on from the wall clock's reading at the start, and does not jump when that is set.
    moment elapsed_time() const noexcept
    {
        return std::chrono::floor<moment>(wall_start_ +
                                          (std::chrono::steady_clock::now() - start_));
    }

    void run(duration interval, const std::stop_token& stop)
    {
#ifdef __linux__
        pthread_setname_np(pthread_self(), "spillway.hist");
#endif
        std::mutex mutex;
        std::condition_variable_any stopped;
        std::unique_lock lock(mutex);
        while (!stopped.wait_until(lock, stop, deadline_after(interval),
                                   [&] { return stop.stop_requested(); })) {
            try {
                look(snapshot_between_forks(), true);
            } catch (...) {
                // Out of memory: the next sample covers this stretch too.
            }
        }
    }

    void look(const std::vector<pool_snapshot>& pools, bool are_unknown_pools_new)
    {
        std::vector<std::uint64_t> alive;
        alive.reserve(pools.size());
        for (const pool_snapshot& pool : pools)
            alive.push_back(pool.id);
        std::ranges::sort(alive);

        const std::lock_guard lock(mutex_);
        last_look_ = std::max(elapsed_time(), last_look_ + moment(1));
        std::erase_if(pools_, [&](const auto& known) {
            return !std::ranges::binary_search(alive, known.first);
        });
        for (const pool_snapshot& pool : pools) {
            const auto [entry, is_first] =
                pools_.try_emplace(pool.id, pool, last_look_, are_unknown_pools_new, thresholds_);
            if (!is_first)
                entry->second.record(pool, last_look_);
        }
    }

    const pid_t process_ = getpid();
    const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    const std::chrono::system_clock::duration wall_start_ =
        std::chrono::system_clock::now().time_since_epoch();
    const alert_thresholds thresholds_;

    mutable std::mutex mutex_;
    moment last_look_{};
    std::map<std::uint64_t, pool_history> pools_;

    std::jthread thread_; // last, so that it is joined first
};

recorder::recorder(duration interval, const alert_thresholds& thresholds)
    : interval_(interval), thresholds_(thresholds), current_(new recording(interval, thresholds))
{
}

// The parent's recording is left alone: its lock may be held, and its thread cannot be joined.
recorder::~recorder()
{
    if (current_.load()->is_of_this_process())
        delete current_.load();
}

std::shared_ptr<recorder> recorder::shared()
{
    struct slot
    {
        std::mutex mutex;
        std::weak_ptr<recorder> held;
    };
    static slot& usual = *new slot; // handlers may be made while static objects are destroyed

    const std::lock_guard lock(usual.mutex);
    std::shared_ptr<recorder> found = usual.held.lock();
    if (found) {
        found->resume();
    } else {
        const monitor_options defaults;
        usual.held = found =
            std::make_shared<recorder>(defaults.check_interval, defaults.thresholds);
    }
    return found;
}

void recorder::resume()
{
    recording* known = current_;
    if (known->is_of_this_process())
        return;
    auto* const fresh = new recording(interval_, thresholds_);
    if (!current_.compare_exchange_strong(known, fresh))
        delete fresh;
}

history_report recorder::report(const history_query& wanted)
{
    resume();
    return current_.load()->report(wanted);
}

} // namespace spillway::detail
