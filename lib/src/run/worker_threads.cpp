// SPDX-License-Identifier: BSL-1.0

#include "run/worker_threads.hpp"

#include "run/core.hpp"
#include "run/phases.hpp"
#include "run/worker_loop.hpp"

#include <stdexcept>

namespace spillway::detail {

worker_threads::worker_threads(core& owner) : owner_(owner), traits_(owner.fixed()) {}

void worker_threads::capture_signal_mask() noexcept
{
    const std::lock_guard lock(mutex_);
    traits_.capture_signal_mask();
}

void worker_threads::start_reserved(std::size_t count) noexcept
{
    for (; count > 0; --count) {
        if (worker* const started = start(false).started)
            started->wakeup.set();
    }
}

worker_threads::start_result worker_threads::start_for_task() noexcept
{
    return start(true);
}

void worker_threads::start_owed() noexcept
{
    start_reserved(owed_.exchange(0, std::memory_order_relaxed));
}

worker_threads::start_result worker_threads::start(bool is_for_task) noexcept
{
    if (!is_own_thread(*owner_.keeper) && !traits_.can_be_passed_on()) {
        owed_.fetch_add(1, std::memory_order_relaxed);
        owner_.watch->look_by(now());
        return {};
    }
    std::exception_ptr failure;
    try {
        worker& started = *make_worker().release();
        owner_.apply(&scheduler::add_worker, started, now());
        return {.started = &started};
    } catch (...) {
        failure = std::current_exception();
    }
    owner_.while_busy([&] {
        // A drop-in form throws, as Asio's do. It is held first, or it could end as if it had
        // run. One throw tells of all the threads that are missing.
        const bool is_thrown = owner_.runners.load() > 0 &&
                               (!owner_.failures.empty() || owner_.pass_to_runner(failure));
        if (owner_.apply(&scheduler::note_failed_start, now(), is_for_task) && !is_thrown)
            owner_.report_start_failure(failure);
    });
    return {.has_failed = true};
}

std::unique_ptr<worker> worker_threads::make_worker()
{
    auto added = std::make_unique<worker>(owner_, next_number());
    std::unique_lock lock(mutex_);
    auto body = [this, self = added.get(), traits = traits_,
                 inherited = thread_traits::inheritance::of_this_thread()] {
        run_thread(*self, traits, inherited);
    };
    lock.unlock();

    const options& settings = owner_.fixed();
    boost::thread::attributes attributes;
    if (settings.stack_size != 0)
        attributes.set_stack_size(settings.stack_size);
    added->thread = settings.make_thread ? settings.make_thread(attributes, std::move(body))
                                         : boost::thread(attributes, std::move(body));
    if (!added->thread.joinable())
        throw std::invalid_argument("make_thread returned no thread");
    return added;
}

void worker_threads::run_thread(worker& self, const thread_traits& traits,
                                const thread_traits::inheritance& inherited) noexcept
{
    self.wakeup.wait_until(never);
    const std::unique_ptr<worker> owned(&self);
    const task_frame frame(&owner_);
    owner_.guard([&] {
        platform::name_this_thread(owner_.fixed().name, '-' + std::to_string(self.number));
        traits.adopt(inherited);
    });
    live(self);

    const boost::this_thread::disable_interruption uninterrupted;
    std::unique_lock lock(mutex_);
    boost::thread previous = std::exchange(departed_, std::move(self.thread));
    lock.unlock();
    owner_.apply(&scheduler::remove_worker, self);
    if (previous.joinable())
        previous.join();
}

void worker_threads::attach()
{
    if (this_thread.self || task_frame::on_stack(owner_))
        throw std::logic_error(owner_.describe() + ": attach() was called from a task");
    if (owner_.form.is_manual)
        owner_.refuse_to_block("attach()");
    const core_ptr keep_alive(&owner_);
    const context_scope cleared{context()};
    const std::stop_source life = owner_.sched.sources().closing; // a restart replaces it
    do { // an exception only holds the pool
        worker self(owner_, 0);
        await(owner_, {condition::released});
        if (owner_.apply(&scheduler::attach, self, now())) {
            const task_frame frame(&owner_);
            live(self);
            owner_.apply(&scheduler::remove_worker, self);
        }
    } while (!owner_.sched.has_stopped() && life == owner_.sched.sources().closing);
}

void worker_threads::join_departed() noexcept
{
    const boost::this_thread::disable_interruption uninterrupted;
    std::unique_lock lock(mutex_);
    boost::thread last = std::move(departed_);
    lock.unlock();
    if (last.joinable())
        last.join();
}

} // namespace spillway::detail
