// SPDX-License-Identifier: BSL-1.0

#include "groups/group_job.hpp"

#include "groups/group_affairs.hpp"
#include "groups/group_runner.hpp"

#include <boost/asio/error.hpp>

namespace spillway::detail {

group_job::group_job(group_task_ptr task, const std::shared_ptr<void>& notice) noexcept
    : job(needs::worker, false), group_(*task->group), task_(std::move(task)), notice_(notice)
{
    is_of_group = true;
    set_location(group_.location());
    context_ = std::move(task_->values);
}

void group_job::queue(group_task_ptr task, route way, bool is_follow_up,
                      std::shared_ptr<void> notice)
{
    static const call_options patient(wait_for_room, expire_after(duration::max()));
    group_state& group = *task->group;
    boost::intrusive_ptr<group_job> self;
    try {
        group_affairs& affairs = group.affairs();
        self.reset(new group_job(std::move(task), notice), false);
        self->is_follow_up = is_follow_up;
        self->prepare(group.target(), patient);
        if (affairs.add_job(*self))
            offer(self, way, patient, /*has_waited=*/true);
        else
            self->withdraw();
    } catch (...) { // so it has not been delivered, and will not be
        if (self) {
            group.affairs().remove_job(*self);
            self->destroy_function();
        }
        task.reset();
        group.leave();
        throw;
    }
}

void group_job::withdraw() noexcept
{
    job::withdraw(this, boost::asio::error::operation_aborted);
}

void group_job::invoke(const std::stop_token&)
{
    const group_frame frame(group_, true);
    this_thread.top->ending = group_runner::call(*task_);
    this_thread.display->meter().count_ending(this_thread.top->ending);
}

void group_job::deliver(job_ptr) noexcept
{
    group_affairs& affairs = group_.affairs();
    affairs.remove_job(*this);
    if (exception_)
        affairs.fail(std::exchange(exception_, nullptr));
    if (refusal_)
        affairs.cancel(refusal_, true);
    group_.leave();
}

} // namespace spillway::detail
