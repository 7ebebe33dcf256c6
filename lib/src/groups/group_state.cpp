// SPDX-License-Identifier: BSL-1.0

#include "calls/late_error.hpp"
#include "context/request_terms.hpp"
#include "groups/group_helper.hpp"
#include "groups/group_runner.hpp"
#include "groups/shelf_visit.hpp"

#include <spillway/detail/group_state.hpp>

#include <boost/asio/error.hpp>

#include <stdexcept>

namespace spillway::detail {

group_state::group_state(pool& target, std::source_location where) noexcept
    : target_(core::of(target)), where_(where), ancestor_(group_frame::ancestor_of(this))
{
}

group_affairs& group_state::affairs()
{
    group_affairs* found = affairs_.load(std::memory_order_acquire);
    if (found)
        return *found;
    auto made = std::make_unique<group_affairs>(*this);
    return affairs_.compare_exchange_strong(found, made.get(), std::memory_order_acq_rel)
               ? *made.release()
               : *found;
}

void group_state::leave() noexcept
{
    for (std::size_t seen = pending_.load(std::memory_order_acquire);;) {
        if (seen != (one | has_listeners)) [[likely]] {
            if (pending_.compare_exchange_weak(seen, seen - one, std::memory_order_acq_rel))
                return;
        } else if (affairs_.load(std::memory_order_acquire)->tell_listeners()) {
            return;
        } else {
            seen = pending_.load(std::memory_order_acquire);
        }
    }
}

// Builds the task and enters it, unless the group is cancelled.
BOOST_FORCEINLINE bool group_state::accept(group_task& task, const request_terms& terms,
                                           const task_source& source)
{
    if (is_cancelled())
        return false;
    source.build(task.storage());
    task.type = source.type;
    task.group = this;
    enter();
    if (terms.deadline != never) [[unlikely]] {
        try {
            affairs().limit_to(terms.deadline);
        } catch (...) {
            task.discard();
            leave();
            throw;
        }
    }
    return true;
}

template <class Task>
BOOST_FORCEINLINE bool group_state::fork(worker* self, Task& task, const request_terms& terms,
                                         const task_source& source, bool is_follow_up)
{
    // With so many waiting on its shelf, the queue could only make the others slower to come for
    // them.
    constexpr std::size_t ample = 1024;
    if (!accept(*task, terms, source))
        return false;
    if (self) [[likely]] {
        const std::size_t most = target_.sched.hint().shelf_size.load(std::memory_order_relaxed);
        if (self->forks->push(task, terms, most)) [[unlikely]]
            queue_visit(target_, *self->forks, terms);
        if (task && !is_follow_up && most >= ample && self->forks->size() >= most &&
            !task_frame::too_deep())
            group_runner::run(std::move(task), false);
    }
    if (task) [[unlikely]]
        group_job::queue(std::move(task), route::submit, is_follow_up);
    return !is_cancelled();
}

bool group_state::run(const task_source& source, bool is_follow_up)
{
    // Hooks surround only what a worker takes from the queue.
    worker* const self = target_.has_task_hooks ? nullptr : target_.own_worker();
    if (self && !self->forks) [[unlikely]]
        self->forks = target_.forks.lend();
    group_task_ptr task =
        self ? self->forks->memory_for(*source.type) : group_task::with_room(source.type->size);
    task->values = context::current();
    if (task->values.empty()) [[likely]] {
        static constinit const request_terms none;
        return fork(self, task, none, source, is_follow_up);
    }
    task->values = for_call({}, std::move(task->values), target_.sched.clock());
    const context kept = task->values; // the task may end as soon as it is on the shelf
    return fork(self, task, terms_in(kept), source, is_follow_up);
}

void group_state::start(const task_source& source, listener* admitted, bool* goes_on)
{
    group_task_ptr task = group_task::with_room(source.type->size);
    task->values = for_call({}, context::current(), target_.sched.clock());

    // It keeps the group open, so that the listener finds out whether that was cancelled.
    struct notice
    {
        explicit notice(group_state& open) noexcept : group(open) { group.enter(); }
        notice(const notice&) = delete;
        notice& operator=(const notice&) = delete;
        ~notice()
        {
            if (admitted)
                *goes_on = !group.is_cancelled();
            group.leave();
            if (admitted)
                admitted->on_end(nullptr);
        }

        group_state& group;
        listener* admitted = nullptr;
        bool* goes_on = nullptr;
    };
    const auto open = std::make_shared<notice>(*this);
    if (accept(*task, terms_in(task->values), source))
        group_job::queue(std::move(task), route::async, /*is_follow_up=*/false, open);
    open->admitted = admitted;
    open->goes_on = goes_on;
}

void group_state::wait()
{
    if (const worker* const self = target_.own_worker(); self && self->forks) {
        const auto is_own = [this](const group_task& task) { return task.group == this; };
        while (has_pending() && !target_.sched.is_paused()) {
            group_task_ptr own = self->forks->take(shelf::end::newest, true, is_own);
            if (!own)
                break;
            group_runner::run(std::move(own), false);
        }
    }
    if (!has_pending() && !affairs_.load(std::memory_order_acquire)) [[likely]]
        return;
    if (group_frame::is_inside(*this))
        throw std::logic_error(target_.describe() +
                               ": a task_group was waited for by one of its own tasks");
    if (const std::exception_ptr error = group_helper(*this).wait())
        std::rethrow_exception(error);
}

void group_state::listen(listener& waiting)
{
    affairs().listen(waiting);
}

void group_state::cancel(bool without_blocking)
{
    group_affairs& own = affairs();
    enter();
    own.cancel(boost::asio::error::operation_aborted, without_blocking);
    leave();
}

std::stop_token group_state::stop_token()
{
    return affairs().stop_token();
}

void group_state::abandon() noexcept
{
    std::exception_ptr unread;
    try {
        if (has_pending() && std::uncaught_exceptions() > earlier_exceptions_)
            cancel(false);
        if (has_pending())
            wait();
    } catch (...) {
        unread = std::current_exception();
    }
    if (has_pending() && target_.is_driven_by_this_thread())
        target_.guard([this] { cancel(false); });
    if (has_pending()) { // it cannot be waited for
        target_.report(unread);
        std::terminate();
    }
    const std::unique_ptr<group_affairs> own(affairs_.load(std::memory_order_acquire));
    if (own && !unread)
        unread = own->take_result();
    if (unread && !has_code(unread, boost::asio::error::operation_aborted))
        own->pool().report(unread);
}

} // namespace spillway::detail
