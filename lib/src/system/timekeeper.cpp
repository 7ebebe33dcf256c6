// SPDX-License-Identifier: BSL-1.0

#include "system/timekeeper.hpp"

#include "base/manual_clock.hpp"
#include "base/process_wide.hpp"
#include "base/thread_state.hpp"
#include "system/service_thread.hpp"

#include <boost/intrusive/set.hpp>
#include <boost/system/system_error.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace spillway::detail {

class timekeeper
{
public:
    /// With no name, it has no thread.
    explicit timekeeper(const char* thread_name) : thread_name_(thread_name) { require_thread(); }

    // The last owner may be an alarm's function; the thread then deletes the object on its way out.
    static void destroy(timekeeper* self) noexcept
    {
        self->survive_fork();
        const bool on_own_thread = self->is_own_thread();
        {
            const std::lock_guard lock(self->mutex_);
            self->stopping_ = true;
            self->orphaned_ = on_own_thread;
        }
        if (on_own_thread)
            return;
        self->changed_.notify_one();
        if (self->thread_.joinable())
            self->thread_.join();
        delete self;
    }

    void require_thread()
    {
        survive_fork();
        const std::lock_guard lock(mutex_);
        if (thread_name_ && !thread_.joinable())
            start();
    }

    void set(alarm& entry, time_point time) noexcept
    {
        survive_fork();
        const std::lock_guard lock(mutex_);
        try {
            if (thread_name_ && !thread_.joinable())
                start();
        } catch (const std::exception&) { // the next alarm tries again, and `run()` throws
        }
        if (entry.is_linked() && entry.time_ <= time)
            return;
        unlink(entry);
        entry.time_ = time;
        alarms_.insert(entry);
        if (time < wake_time_)
            changed_.notify_one();
    }

    void cancel(alarm& entry) noexcept
    {
        survive_fork();
        std::unique_lock lock(mutex_);
        if (!is_own_thread())
            rung_.wait(lock, [&] { return ringing_ != &entry; });
        else if (ringing_ == &entry)
            ringing_ = nullptr; // its address may be reused before the function returns
        unlink(entry);
    }

    void await_ring() noexcept
    {
        survive_fork();
        std::unique_lock lock(mutex_);
        const std::uint64_t started = rings_started_;
        if (!is_own_thread())
            rung_.wait(lock, [&] { return rings_ended_ >= started; });
    }

    void advance_to(time_point end) noexcept
    {
        const bool was_timekeeper = std::exchange(this_thread.is_timekeeper, true);
        const timekeeper* const outer = std::exchange(kept_here, this);
        std::unique_lock lock(mutex_);
        while (!alarms_.empty() && alarms_.begin()->time_ <= end) {
            move_manual_clock(alarms_.begin()->time_);
            ring_first(lock);
        }
        move_manual_clock(end);
        kept_here = outer;
        this_thread.is_timekeeper = was_timekeeper;
    }

    bool is_own_thread() const noexcept { return kept_here == this; }

private:
    void unlink(alarm& entry) noexcept
    {
        if (entry.is_linked())
            alarms_.erase(alarms_.iterator_to(entry));
    }

    void start()
    try {
        thread_ = start_service_thread(thread_name_, [this] { run(); });
    } catch (const std::system_error& error) { // as a worker's start throws, and Asio's
        throw boost::system::system_error(error.code().value(), boost::system::system_category(),
                                          "thread");
    }

    // In a forked child the thread is gone, though the lock and the conditions may remember it.
    void survive_fork() noexcept
    {
        const unsigned current = fork_generation();
        if (generation_.load(std::memory_order_acquire) == current) [[likely]]
            return;
        struct revival_mutex : std::mutex
        {
        };
        const std::lock_guard one_at_a_time(process_wide<revival_mutex>());
        if (generation_.load(std::memory_order_relaxed) == current)
            return;
        std::construct_at(&mutex_);
        std::construct_at(&changed_);
        std::construct_at(&rung_);
        std::construct_at(&thread_);
        ringing_ = nullptr;
        rings_ended_ = rings_started_;
        generation_.store(current, std::memory_order_release);
    }

    void ring_first(std::unique_lock<std::mutex>& lock) noexcept
    {
        alarm& due = *alarms_.begin();
        unlink(due);
        ringing_ = &due;
        ++rings_started_;
        lock.unlock();
        due.ring_(due.argument_);
        lock.lock();
        ringing_ = nullptr;
        ++rings_ended_;
        rung_.notify_all();
    }

    void run()
    {
        this_thread.is_timekeeper = true;
        kept_here = this;
        std::unique_lock lock(mutex_);
        while (!stopping_) {
            const time_point next = alarms_.empty() ? never : alarms_.begin()->time_;
            if (next > now()) {
                wake_time_ = next;
                if (next == never)
                    changed_.wait(lock);
                else
                    changed_.wait_until(lock, next);
                wake_time_ = time_point::min();
                continue;
            }
            ring_first(lock);
        }
        if (orphaned_) {
            lock.unlock();
            thread_.detach();
            delete this;
        }
    }

    static inline thread_local constinit const timekeeper* kept_here = nullptr;

    const char* thread_name_;
    std::atomic<unsigned> generation_{fork_generation()};
    std::mutex mutex_;
    std::condition_variable changed_;
    std::condition_variable rung_;
    boost::intrusive::multiset<alarm> alarms_;
    const alarm* ringing_ = nullptr;
    std::uint64_t rings_started_ = 0;
    std::uint64_t rings_ended_ = 0;
    time_point wake_time_ = time_point::min();
    bool stopping_ = false;
    bool orphaned_ = false;
    std::thread thread_;
};

std::shared_ptr<timekeeper> make_timekeeper(const char* thread_name)
{
    return {new timekeeper(thread_name), timekeeper::destroy};
}

namespace {

struct manual_time_state
{
    const std::shared_ptr<timekeeper> keeper = make_timekeeper(nullptr);
    std::mutex advancing;
    std::atomic<time_point> end{manual_epoch};
};

} // namespace

std::shared_ptr<timekeeper> manual_timekeeper()
{
    return process_wide<manual_time_state>().keeper;
}

bool advance_manual_clock(duration span)
{
    auto& shared = process_wide<manual_time_state>();
    if (shared.keeper->is_own_thread())
        return false;
    const std::lock_guard one_at_a_time(shared.advancing);
    shared.end.store(manual_now() + span);
    shared.keeper->advance_to(shared.end.load());
    return true;
}

time_point end_of_advance() noexcept
{
    return process_wide<manual_time_state>().end.load();
}

void require_thread(timekeeper& keeper)
{
    keeper.require_thread();
}

bool is_own_thread(const timekeeper& keeper) noexcept
{
    return keeper.is_own_thread();
}

void await_ring(timekeeper& keeper) noexcept
{
    keeper.await_ring();
}

void alarm::ring_by(time_point time) noexcept
{
    keeper_->set(*this, time);
}

void alarm::cancel() noexcept
{
    keeper_->cancel(*this);
}

} // namespace spillway::detail
