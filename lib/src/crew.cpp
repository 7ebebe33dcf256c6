// SPDX-License-Identifier: BSL-1.0

// The life of a worker's thread, from its start to its join.

#include "core.hpp"
#include "platform/system.hpp"
#include "task_access.hpp"

#include <algorithm>
#include <system_error>

namespace spillway::detail {

void core::join_crew(worker& added) noexcept
{
    crew_.push_back(added);
    ++threads_;
    attached_ += added.attached ? 1 : 0;
    worker_count_.store(threads_, std::memory_order_relaxed);
    added.idle_since = now();
    shut_gate();
}

// The counterpart of `join_crew`, but the worker stays in `crew_` until it has tidied up.
void core::stand_down(worker& leaving) noexcept
{
    --threads_;
    attached_ -= leaving.attached ? 1 : 0;
    worker_count_.store(threads_, std::memory_order_relaxed);
    shut_gate();
    update_recall();
}

void core::update_recall() noexcept
{
    const recall surplus =
        own_threads() > limits_.max_threads ? recall::own_threads : recall::nobody;
    recall_.store(phase_ == phase::stopped ? recall::everybody : surplus,
                  std::memory_order_relaxed);
}

// Reserves the thread's place, starts it, and rolls back if that fails. The first task is left with
// the caller until the thread exists. Unlocks if it has started a thread for a task.
bool core::start_thread(door_lock& lock, const task_source* first_task)
{
    std::unique_ptr<worker> added;
    std::exception_ptr failure;
    boost::thread thread;
    try {
        added = std::make_unique<worker>(*this);
        added->number = ++last_thread_number_;
        added->has_first_task = first_task != nullptr;
        join_crew(*added);
        bypassed_ += added->has_first_task ? 1 : 0;
        lock.unlock();

        if (first_task)
            added->first_task = task_access::with_room(first_task->type->size);
        boost::thread::attributes attributes;
        if (options_.stack_size != 0)
            attributes.set_stack_size(options_.stack_size);
        const auto body = [this, self = added.get()] {
            self->wakeup.wait_until(never);
            live(*self);
            delete self;
        };
        thread = options_.make_thread ? options_.make_thread(attributes, body)
                                      : boost::thread(attributes, body);
        if (!thread.joinable())
            throw std::invalid_argument("make_thread returned no thread");
    } catch (...) {
        failure = std::current_exception();
    }
    if (added)
        lock.lock();
    if (failure) {
        roll_back_start(lock, added.get(), failure);
        return false;
    }

    worker& started = *added.release();
    started.thread = std::move(thread);
    if (interrupting_)
        started.thread.interrupt();
    start_is_failing_ = false;
    ++counters_.threads_started;
    counters_.peak_threads = std::max(counters_.peak_threads, threads_);
    if (!first_task) {
        started.wakeup.set();
        return true;
    }

    lock.unlock();
    try {
        first_task->build(task_access::storage(started.first_task));
    } catch (...) {
        started.wakeup.set();
        throw;
    }
    task_access::type(started.first_task) = first_task->type;
    started.wakeup.set();
    return true;
}

void core::roll_back_start(door_lock& lock, worker* added, const std::exception_ptr& why) noexcept
{
    if (added) {
        bypassed_ -= added->has_first_task ? 1 : 0;
        stand_down(*added);
        crew_.erase(crew_.iterator_to(*added));
    }
    ++counters_.thread_start_failures;
    watch_soon(); // tasks may have been queued for this thread meanwhile
    if (!std::exchange(start_is_failing_, true))
        call_out(lock, [&] { report_start_failure(why); });
    terminate_if_last(lock);
    settle(lock);
}

void core::top_up(door_lock& lock, std::size_t wanted_threads) noexcept
{
    // A server that is given I/O and never a task still gets its core threads.
    if (io_noted_.load(std::memory_order_relaxed) && !limits_.core_threads_retire)
        wanted_threads = std::max(wanted_threads, limits_.core_threads);
    while (phase_ == phase::running &&
           (own_threads() < std::min(wanted_threads, limits_.max_threads) ||
            backlog_needs_thread(limits_, current_load()))) {
        if (!start_thread(lock))
            return;
    }
}

void core::prestart()
{
    door_lock lock(door_);
    top_up(lock, limits_.core_threads);
}

void core::attach()
{
    if (this_thread.self || task_frame::on_stack(*this))
        throw std::logic_error(describe() + ": attach() was called from a task");
    const core_ptr keep_alive(this);
    const context_scope cleared{context()};
    worker self(*this);
    self.attached = true;
    {
        door_lock lock(door_);
        await(lock, &core::is_released, never);
        if (phase_ == phase::stopped)
            return;
        join_crew(self);
        counters_.peak_threads = std::max(counters_.peak_threads, threads_);
    }
    live(self);
}

std::unique_lock<std::mutex> core::guest_turn() noexcept
{
    return occupancy() <= 1 ? std::unique_lock(guest_turn_) : std::unique_lock<std::mutex>();
}

void core::run_as_guest(const std::function<void()>& function) noexcept
{
    watch_for_exit();
    worker self(*this);
    this_thread.self = &self;
    self.is_guest = true;
    call_hook(function);
    this_thread.self = nullptr;
}

void core::prepare_thread(worker& self) noexcept
{
    // A thread inherits these from the one that starts it, which may be the watchdog or a producer.
    platform::set_signal_mask_of_this_thread(signal_mask_);
    guard([&] {
        platform::name_this_thread(options_.name, '-' + std::to_string(self.number));
        const int wanted = options_.niceness.value_or(creator_niceness_);
        if (platform::niceness_of_this_thread() == wanted)
            return;
        const int error = platform::set_niceness_of_this_thread(wanted);
        if (error != 0 && options_.niceness)
            throw std::system_error(error, std::generic_category(),
                                    "cannot set niceness " + std::to_string(wanted));
    });
}

void core::live(worker& self) noexcept
{
    watch_for_exit();
    const task_frame frame(this);
    this_thread.self = &self;
    if (!self.attached)
        prepare_thread(self);
    call_hook(options_.on_thread_start);
    with_recycled_memory([&] { work(self); });
    leave(self);
}

void core::leave(worker& self) noexcept
{
    // An interruption was meant for a task, not for a destructor or the join below.
    const boost::this_thread::disable_interruption uninterrupted;
    self.locals.clear();
    call_hook(options_.on_thread_stop);
    flush_work(self);
    this_thread.self = nullptr;
    queue_.release(self.reader);

    door_lock lock(door_);
    ended_[outcome::completed] += self.io_completed;
    ended_[outcome::failed] += self.io_failed;
    counters_.io_handlers += self.io_completed + self.io_failed;
    crew_.erase(crew_.iterator_to(self));
    boost::thread previous;
    if (!self.attached)
        previous = std::exchange(departed_, std::move(self.thread));
    terminate_if_last(lock);
    settle(lock);
    lock.unlock();
    if (previous.joinable())
        previous.join();
}

void core::join_departed() noexcept
{
    const boost::this_thread::disable_interruption uninterrupted;
    door_lock lock(door_);
    boost::thread last = std::move(departed_);
    lock.unlock();
    if (last.joinable())
        last.join();
}

} // namespace spillway::detail
