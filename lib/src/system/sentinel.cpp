// SPDX-License-Identifier: BSL-1.0

#include "system/sentinel.hpp"

#include "base/process_wide.hpp"
#include "system/service_thread.hpp"

#include <spillway/detail/time.hpp>

#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <tuple>

namespace spillway::detail {

class sentinel
{
public:
    using urgency = sentinel_entry::urgency;

    /// It lives as long as any pool that has used it. Its thread is scheduled as the caller is, and
    /// may not be allowed to change that, so only callers that are scheduled alike share it.
    static std::shared_ptr<sentinel> shared()
    {
        struct current
        {
            std::mutex mutex;
            std::map<std::tuple<int, int, int>, std::weak_ptr<sentinel>> instances;
        };
        const auto [policy, priority, niceness] = platform::scheduling_of_this_thread();
        auto& [mutex, instances] = process_wide<current>();
        const std::lock_guard lock(mutex);
        std::weak_ptr<sentinel>& instance = instances[{policy, priority, niceness}];
        auto found = instance.lock();
        if (!found) {
            const auto destroy = [](sentinel* last) {
                if (last->is_in_this_process()) // a forked child has no thread to stop
                    delete last;
            };
            found = {new sentinel, destroy};
            instance = found;
        }
        return found;
    }

    ~sentinel()
    {
        {
            const std::lock_guard lock(mutex_);
            is_stopping_ = true;
        }
        changed_.notify_one();
        thread_.join();
    }

    bool is_in_this_process() const noexcept { return generation_ == fork_generation(); }

    void add(sentinel_entry& entry, urgency level) noexcept
    {
        const std::lock_guard lock(mutex_);
        unlink(entry);
        entry.level_ = level;
        group& joined = group_of(entry);
        joined.entries.push_back(entry);
        if (joined.due == never)
            joined.due = next_round(joined.interval);
        if (joined.due < wake_time_)
            changed_.notify_one();
    }

    void remove(sentinel_entry& entry) noexcept
    {
        const std::lock_guard lock(mutex_);
        unlink(entry);
    }

private:
    struct group
    {
        duration interval;
        unsigned rounds_per_turn = 1;
        unsigned rounds = 0;
        time_point due = never;
        intrusive_list<sentinel_entry, &sentinel_entry::hook_> entries = {};
    };

    // On one grid, so that a wake-up serves every group.
    static time_point next_round(duration interval) noexcept
    {
        const time_point time = now();
        return time + interval - time.time_since_epoch() % interval;
    }

    group& group_of(const sentinel_entry& entry) noexcept
    {
        return groups_[static_cast<std::size_t>(entry.level_)];
    }

    void unlink(sentinel_entry& entry) noexcept
    {
        auto& entries = group_of(entry).entries;
        if (entry.hook_.is_linked())
            entries.erase(entries.iterator_to(entry));
    }

    // A pool that is woken comes back at the end of its list, so each gets its turn.
    void look_at(group& due) noexcept
    {
        using need = sentinel_entry::need;
        bool is_turn_taken = ++due.rounds % due.rounds_per_turn != 0;
        for (auto next = due.entries.begin(); next != due.entries.end();) {
            sentinel_entry& entry = *next++;
            const need found = entry.needs_waking();
            const bool takes_turns = found == need::in_turn && entry.level_ != urgency::high;
            if (found == need::none || (takes_turns && std::exchange(is_turn_taken, true)))
                continue;
            unlink(entry);
            entry.wake();
        }
        due.due = next_round(due.interval);
    }

    void run()
    {
        std::unique_lock lock(mutex_);
        while (!is_stopping_) {
            wake_time_ = never;
            for (group& each : groups_) {
                if (each.due <= now()) {
                    each.due = never;
                    if (!each.entries.empty())
                        look_at(each);
                }
                wake_time_ = std::min(wake_time_, each.due);
            }
            if (wake_time_ == never)
                changed_.wait(lock);
            else
                changed_.wait_until(lock, time_point(wake_time_));
        }
    }

    const unsigned generation_ = fork_generation();
    std::mutex mutex_;
    std::condition_variable changed_;
    std::array<group, 3> groups_{{{std::chrono::milliseconds(40)},
                                  {std::chrono::milliseconds(160), 3},
                                  {std::chrono::milliseconds(800)}}};
    time_point wake_time_ = never;
    bool is_stopping_ = false;
    std::thread thread_ = start_service_thread("spillway.watch", [this] { run(); });
};

bool sentinel_entry::enrol(urgency level) noexcept
try {
    forget_parents_sentinel();
    if (!sentinel_)
        sentinel_ = sentinel::shared();
    sentinel_->add(*this, level);
    return true;
} catch (const std::exception&) {
    return false;
}

void sentinel_entry::withdraw() noexcept
{
    forget_parents_sentinel();
    if (sentinel_)
        sentinel_->remove(*this);
}

void sentinel_entry::resign() noexcept
{
    withdraw();
    sentinel_.reset();
}

void sentinel_entry::forget_parents_sentinel() noexcept
{
    if (sentinel_ && !sentinel_->is_in_this_process()) {
        std::construct_at(&hook_);
        sentinel_.reset();
    }
}

} // namespace spillway::detail
