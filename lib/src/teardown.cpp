// SPDX-License-Identifier: BSL-1.0

// The steps of a pool's destructor.

#include "core.hpp"

#include <boost/asio/error.hpp>

#include <cstdio>

namespace spillway::detail {

// For a thread that the destructor does not otherwise wait for, such as the timekeeper's.
bool core::visit_unless_stopped(const std::function<void(pool&)>& visit)
{
    {
        const door_lock lock(door_);
        if (phase_ == phase::stopped)
            return false;
        visitors_.fetch_add(1, std::memory_order_relaxed);
    }
    const auto leave = [](core* self) { self->visitors_.fetch_sub(1, std::memory_order_release); };
    const std::unique_ptr<core, decltype(leave)> visitor(this, leave);
    visit(*owner());
    return true;
}

void core::finish_for_destructor() noexcept
{
    // A task that calls `exit` destroys the static pools, and never returns. Its worker stays in
    // the crew, so that `run()` does not return either, and let `main` call `exit` a second time.
    const bool task_exits = is_destroyed_by_exit();
    if (task_exits) {
        intrusive_ptr_add_ref(this); // for those who still wait
    } else if (task_frame::on_stack(*this)) {
        std::fprintf(stderr, "spillway: %s was destroyed by one of its own tasks\n",
                     describe().c_str());
        std::terminate();
    }
    {
        door_lock lock(door_);
        if (!task_exits && phase_ == phase::running && options_.shutdown_grace > duration())
            await(lock, &core::is_idle_or_stopped, later(now(), options_.shutdown_grace));
        halt(lock);
        is_being_destroyed_ = true;
    }
    ask_tasks_to_stop();
    {
        door_lock lock(door_);
        if (task_exits) {
            // Any of the others may be waiting for that task, in ways that cannot be seen.
            const bool is_member = is_own_worker() && !this_thread.self->is_guest;
            await(lock, is_member ? &core::has_crew_of<1> : &core::has_crew_of<0>,
                  now() + std::chrono::seconds(1));
        } else {
            await(lock, &core::has_terminated, never);
        }
    }
    join_departed();
    watchdog_->cancel();
    await_ring(*timekeeper_); // it may have claimed a task whose time is up, and be reporting that
    for (unsigned round = 0; visitors_.load(std::memory_order_acquire) > 0;)
        back_off(round++);
}

// Destroying a coroutine's handler posts again, so this goes on until the queue stays empty.
void core::destroy_queued_tasks() noexcept
{
    task_queue::reader reader;
    while (const task_queue::entry next = queue_.pop(reader, [] { return false; })) {
        next.type->discard(next.found->storage(), boost::asio::error::operation_aborted);
        reader.ended(outcome::abandoned);
    }
    queue_.release(reader);
}

void core::detach_from_pool() noexcept
{
    owner_.store(nullptr, std::memory_order_release);
    watchdog_.reset();
    timekeeper_.reset();
}

} // namespace spillway::detail
