// SPDX-License-Identifier: BSL-1.0

#include "base/settings.hpp"
#include "calls/late_error.hpp"
#include "run/core.hpp"

#include <spillway/algorithm.hpp>

#include <algorithm>

spillway::window::window(std::size_t items) : items_(items)
{
    detail::require_within("window", items, 1, detail::largest_count);
}

namespace spillway::detail {
namespace {

// Whether a queued task starts while another blocks.
bool has_second_worker(const pool& target)
{
    const options now = target.settings();
    return (now.growth == growth_order::queue_first ? now.core_threads : now.max_threads) >
           now.reserved_threads + 1;
}

} // namespace

pipeline::pipeline(pool& target, std::optional<std::size_t> window, delivery how, bool may_stall)
    : delivery_(how), may_stall_(may_stall), group_(target, {})
{
    constexpr std::size_t usual_window = 4096, batches_a_worker = 4;
    const std::size_t workers = std::max<std::size_t>(occupancy(target), 1);
    most_items_ = window.value_or(std::max(usual_window, batches_a_worker * workers));
    most_batches_ = window.value_or(batches_a_worker * workers);
    largest_batch_ =
        how == delivery::none_and_unbatched || (may_stall && !has_second_worker(target))
            ? 1
            : std::clamp<std::size_t>(most_items_ / (batches_a_worker * workers), 1, usual_window);
}

pipeline::~pipeline() = default;

template <class Use>
void pipeline::with_task(void (pipeline::*task)(), Use use)
{
    const auto next = [this, task] { (this->*task)(); };
    with_source<std::decay_t<decltype(next)>, task_kind::handler>(std::allocator<void>(), use,
                                                                  next);
}

void pipeline::run(std::source_location where)
{
    group_.set_location(where);
    if (is_known_to_be_empty())
        return;
    with_task(&pipeline::step, [this](const task_source& source) { group_.run(source); });
    try {
        group_.wait();
    } catch (...) {
        if (const std::exception_ptr error = result_of(std::current_exception()))
            std::rethrow_exception(error);
    }
}

void pipeline::start(listener& waiting, std::source_location where)
{
    group_.set_location(where);
    if (is_known_to_be_empty())
        return waiting.on_end(nullptr);
    waiting_ = &waiting;
    with_task(&pipeline::step, [this](const task_source& source) { group_.start(source); });
    group_.listen(*this);
}

void pipeline::on_end(std::exception_ptr error) noexcept
{
    waiting_->on_end(result_of(std::move(error)));
}

std::exception_ptr pipeline::result_of(std::exception_ptr error) const noexcept
{
    if (!error || !has_finished_early_.load(std::memory_order_relaxed))
        return error;
    report(error);
    return nullptr;
}

void pipeline::report(const std::exception_ptr& error) const noexcept
{
    if (!is_mere_cancellation(error))
        target().report(error);
}

void pipeline::finish_early()
{
    has_finished_early_.store(true, std::memory_order_relaxed);
    group_.cancel(false);
}

std::unique_ptr<pipeline::batch> pipeline::empty_batch()
{
    if (spare_.empty())
        return make_batch();
    std::unique_ptr<batch> reused = std::move(spare_.back());
    spare_.pop_back();
    return reused;
}

void pipeline::step()
{
    std::unique_lock lock(mutex_);
    const std::size_t most = std::min(batch_size_, most_items_ - items_);
    std::unique_ptr<batch> own = empty_batch();
    const time_point began = now();
    if (may_stall_ && most > 1) {
        has_reader_ = !read_in_the_open(*own, most, lock);
        own.swap(filling_);
        spare_.push_back(std::move(filling_));
    } else {
        lock.unlock();
        read(*own, most);
        lock.lock();
        items_ += own->size;
        has_reader_ = own->size < most;
    }
    process(std::move(own), began, lock);
}

// Reads into `filling_`, from where another worker may collect the items, so that a range that
// stalls holds back none. Returns false at the range's end.
bool pipeline::read_in_the_open(batch& incoming, std::size_t most,
                                std::unique_lock<std::mutex>& lock)
{
    filling_ = empty_batch();
    for (std::size_t count = 0; count < most; ++count) {
        const bool needs_collector = count > 0 && !std::exchange(has_collector_, true);
        lock.unlock();
        if (needs_collector)
            fork(&pipeline::collect);
        read(incoming, 1);
        lock.lock();
        if (incoming.size == 0)
            return false;
        move_item(incoming, *filling_);
        ++items_;
    }
    return true;
}

void pipeline::collect()
{
    std::unique_lock lock(mutex_);
    has_collector_ = false;
    if (filling_ && filling_->size > 0)
        process(std::exchange(filling_, empty_batch()), now(), lock);
}

// Maps a batch that has been read, and delivers all that is then due.
void pipeline::process(std::unique_ptr<batch> own, time_point began,
                       std::unique_lock<std::mutex>& lock)
{
    if (own->size == 0)
        return;
    const duration reading = now() - began;
    batch& items = *own;
    ++batches_;
    if (delivery_ == delivery::in_order)
        in_order_.push_back(std::move(own));
    fork_if_room(lock);

    const time_point mapping = now();
    map(items);
    const duration took = reading + (now() - mapping);
    if (is_cancelled()) // so the batch may be incomplete
        return;
    if (own)
        deliver(items);

    lock.lock();
    note_pace(items.size, took);
    items.is_mapped = true;
    if (own)
        recycle(std::move(own));
    else if (!has_deliverer_)
        deliver_due(lock);
    fork_if_room(lock);
}

// It must not run here, as it may block on the batch that this thread holds. At most one of each
// kind is ever queued, so it may pass the bound.
void pipeline::fork(void (pipeline::*task)())
{
    with_task(task,
              [this](const task_source& source) { group_.run(source, /*is_follow_up=*/true); });
}

// It unlocks.
void pipeline::fork_if_room(std::unique_lock<std::mutex>& lock)
{
    const bool forks = !has_reader_ && items_ < most_items_ && batches_ < most_batches_;
    has_reader_ = has_reader_ || forks;
    lock.unlock();
    if (forks)
        fork(&pipeline::step);
}

// Long enough that a task's own cost does not count, and short enough to share the work out.
void pipeline::note_pace(std::size_t items, duration took) noexcept
{
    constexpr duration batch_time = std::chrono::microseconds(50);
    const auto fitting = static_cast<std::size_t>(batch_time * items / std::max(took, duration(1)));
    batch_size_ = std::clamp<std::size_t>(
        fitting, 1, std::min(2 * std::max(items, batch_size_ / 2), largest_batch_));
}

void pipeline::deliver_due(std::unique_lock<std::mutex>& lock)
{
    has_deliverer_ = true;
    while (!in_order_.empty() && in_order_.front()->is_mapped && !is_cancelled()) {
        batch& due = *in_order_.front();
        fork_if_room(lock); // a slow sink must not leave the room that it has made unused
        if (!deliver(due))
            finish_early();
        lock.lock();
        recycle(std::move(in_order_.front()));
        in_order_.pop_front();
    }
    has_deliverer_ = false;
}

void pipeline::recycle(std::unique_ptr<batch> done)
{
    items_ -= std::exchange(done->size, 0);
    --batches_;
    done->is_mapped = false;
    spare_.push_back(std::move(done));
}

} // namespace spillway::detail
