// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_lock.hpp"
#include "base/task_display.hpp"

#include <spillway/detail/pool_clock.hpp>
#include <spillway/detail/queue_node.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/stats.hpp>

#include <array>
#include <atomic>
#include <cstdint>

// Reading the clock costs more than queueing a task, so it is read for every task only when tasks
// are slow or sparse enough not to notice.

namespace spillway::detail {

void add_sample(histogram& times, duration each, std::uint64_t count = 1) noexcept;
void add_histogram(const histogram& part, histogram& whole) noexcept;

class alignas(cache_line) shared_histogram
{
public:
    void add(duration each, std::uint64_t count) noexcept;
    void add_to(histogram& total) const noexcept;

private:
    std::array<std::atomic<std::uint64_t>, histogram::bounds.size() + 1> buckets_{};
    std::atomic<double> seconds_{0};
};

/// Chooses the tasks whose wait in the queue is timed.
class wait_sampler
{
public:
    wait_sampler(pool_clock clock, bool times_all) noexcept
        : clock_(clock), times_all_(times_all || clock.is_manual())
    {
    }

    wait_sample next(bool forced) noexcept
    {
        return ++untimed_ < stride_ && !forced ? wait_sample{} : take();
    }

private:
    wait_sample take() noexcept;

    std::uint16_t untimed_ = 0;
    std::uint16_t stride_ = 1;
    pool_clock clock_;
    bool times_all_;
    time_point last_{};
};

/// Times a worker's tasks in batches that should fit in the histogram's first bucket. A batch ends
/// early when the coarse clock ticks, and what it took too long is put down to one task, so a slow
/// task among fast ones is still seen.
class run_timer
{
public:
    /// `busy_since` shows any thread when the running task began, to within a tick; or `never`.
    /// The labels' figures are brought up to date with each batch.
    run_timer(std::atomic<time_point>& busy_since, task_display& display) noexcept
        : busy_since_(busy_since), display_(display)
    {
    }

    /// Before each task. Returns whether the task is the first of a batch.
    bool start() noexcept
    {
        if (!running_) [[unlikely]]
            begin_batch(now());
        return tasks_ == 0;
    }

    /// After each task. Returns whether the batch is over; if so, call `record`.
    bool count() noexcept { return ++tasks_ >= stride_ || coarse_tick() != tick_; }

    void record(shared_histogram& times) noexcept;

    /// When the worker has run out of tasks, or turns to something else.
    void pause(shared_histogram& times) noexcept;

    /// `pause`, after something else has already run. The batch's tasks are taken to be typical.
    void pause_late(shared_histogram& times) noexcept;

    bool is_running() const noexcept { return running_; }

    /// After a sleep, when nothing is known of the tasks to come.
    void forget() noexcept { stride_ = 1; }

    /// When the last batch ended, or the current one began.
    time_point last_reading() const noexcept { return began_; }

private:
    void begin_batch(time_point at) noexcept;

    bool running_ = false;
    unsigned tasks_ = 0;
    unsigned stride_ = 1;
    std::int64_t tick_ = 0;
    time_point began_{};
    duration typical_{};
    std::atomic<time_point>& busy_since_;
    task_display& display_;
};

} // namespace spillway::detail
