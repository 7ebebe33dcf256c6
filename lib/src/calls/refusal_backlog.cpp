// SPDX-License-Identifier: BSL-1.0

#include "calls/refusal_backlog.hpp"

#include "base/thread_state.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>

namespace spillway::detail {
namespace {

// A callback may need a lock that the caller holds. So each time that none has started for this
// long, so many more calls are let through.
constexpr std::chrono::seconds stuck_callback_time(1);
constexpr std::size_t calls_past_stuck_callback = 1024;

constinit std::atomic<std::size_t> full_backlogs{0};
thread_local constinit refusal_backlog* delivered_here = nullptr;

} // namespace

// A refusal is never delivered inside its call, so there must be room for one.
refusal_backlog::refusal_backlog(std::size_t limit) noexcept
    : limit_(std::max<std::size_t>(limit, 1))
{
}

void refusal_backlog::deliver_on_this_thread() noexcept
{
    delivered_here = this;
}

void refusal_backlog::set_limit(const std::function<std::size_t()>& limit) noexcept
{
    const std::lock_guard lock(mutex_);
    const bool was_full = size_ >= limit_;
    limit_ = std::max<std::size_t>(limit(), 1);
    if (size_ >= limit_ && !was_full)
        full_backlogs.fetch_add(1, std::memory_order_relaxed);
    if (size_ < limit_ && was_full)
        full_backlogs.fetch_sub(1, std::memory_order_relaxed);
    shrunk_.notify_all();
}

void refusal_backlog::add() noexcept
{
    const std::lock_guard lock(mutex_);
    if (++size_ == limit_)
        full_backlogs.fetch_add(1, std::memory_order_relaxed);
}

void refusal_backlog::remove() noexcept
{
    const std::lock_guard lock(mutex_);
    ++removed_;
    allowance_ = 0;
    if (size_-- == limit_) {
        full_backlogs.fetch_sub(1, std::memory_order_relaxed);
        shrunk_.notify_all();
    }
}

std::size_t refusal_backlog::size() const noexcept
{
    const std::lock_guard lock(mutex_);
    return size_;
}

bool refusal_backlog::is_any_full() noexcept
{
    return full_backlogs.load(std::memory_order_relaxed) > 0;
}

void refusal_backlog::await_room() noexcept
{
    if (this_thread.is_timekeeper)
        return;
    // A thread that delivers refusals waits for none that is waiting too, such as itself.
    refusal_backlog* const own = delivered_here;
    if (own)
        own->deliverer_waits_ = true;
    if (!own || !deliverer_waits_) {
        std::unique_lock lock(mutex_);
        wait(lock);
    }
    if (own)
        own->deliverer_waits_ = false;
}

void refusal_backlog::survive_fork() noexcept
{
    std::construct_at(&mutex_);
    std::construct_at(&shrunk_);
    deliverer_waits_ = false;
}

void refusal_backlog::wait(std::unique_lock<std::mutex>& lock) noexcept
{
    const auto has_room = [this] { return size_ < limit_ || allowance_ > 0; };
    for (std::uint64_t seen = removed_; !shrunk_.wait_for(lock, stuck_callback_time, has_room);) {
        if (std::exchange(seen, removed_) == removed_) {
            allowance_ = calls_past_stuck_callback;
            shrunk_.notify_all();
        }
    }
    if (allowance_ > 0)
        --allowance_;
}

} // namespace spillway::detail
