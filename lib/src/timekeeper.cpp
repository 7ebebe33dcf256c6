// SPDX-License-Identifier: BSL-1.0

#include "timekeeper.hpp"

#include "platform/system.hpp"
#include "thread_state.hpp"

#include <boost/intrusive/set.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace spillway::detail {

class timekeeper
{
public:
    explicit timekeeper(const char* thread_name)
        : thread_([this, thread_name] { run(thread_name); })
    {
    }

    // The last owner may be an alarm's function; the thread then deletes the object on its way out.
    static void destroy(timekeeper* self) noexcept
    {
        const bool on_own_thread = self->is_own_thread();
        {
            const std::lock_guard lock(self->mutex_);
            self->stopping_ = true;
            self->orphaned_ = on_own_thread;
        }
        if (on_own_thread)
            return;
        self->changed_.notify_one();
        self->thread_.join();
        delete self;
    }

    void set(alarm& entry, time_point time) noexcept
    {
        const std::lock_guard lock(mutex_);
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
        std::unique_lock lock(mutex_);
        if (!is_own_thread())
            rung_.wait(lock, [&] { return ringing_ != &entry; });
        else if (ringing_ == &entry)
            ringing_ = nullptr; // its address may be reused before the function returns
        unlink(entry);
    }

    void await_ring() noexcept
    {
        std::unique_lock lock(mutex_);
        const std::uint64_t started = rings_started_;
        if (!is_own_thread())
            rung_.wait(lock, [&] { return rings_ended_ >= started; });
    }

private:
    bool is_own_thread() const noexcept { return std::this_thread::get_id() == thread_.get_id(); }

    void unlink(alarm& entry) noexcept
    {
        if (entry.is_linked())
            alarms_.erase(alarms_.iterator_to(entry));
    }

    void run(const char* thread_name)
    {
        platform::name_this_thread(thread_name, "");
        this_thread.is_timekeeper = true;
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
        if (orphaned_) {
            lock.unlock();
            thread_.detach();
            delete this;
        }
    }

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
    // The thread inherits this mask. The program does not know of it, and may block a signal later
    // in all its own threads, to take it with `sigwait`.
    struct mask_restorer
    {
        ~mask_restorer() { platform::set_signal_mask_of_this_thread(mask); }
        platform::signal_mask mask = platform::signal_mask_of_this_thread();
    } const restorer;
    platform::set_signal_mask_of_this_thread(platform::outside_signals());
    return {new timekeeper(thread_name), timekeeper::destroy};
}

std::shared_ptr<timekeeper> shared_timekeeper()
{
    static std::mutex mutex;
    static std::weak_ptr<timekeeper> shared;
    const std::lock_guard lock(mutex);
    auto keeper = shared.lock();
    if (!keeper)
        shared = keeper = make_timekeeper("spillway.watch");
    return keeper;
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
