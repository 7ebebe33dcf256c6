// SPDX-License-Identifier: BSL-1.0

#include "calls/posted_job.hpp"

#include "base/task_access.hpp"
#include "base/thread_state.hpp"

namespace spillway::detail {

posted_job::posted_job(context values, const task_source& source)
    : job(source.type->takes_stop_token ? needs::worker_and_stop_token : needs::worker, false),
      source_(source)
{
    is_posted = true;
    context_ = std::move(values);
}

bool posted_job::post(pool& target, const call_options& call, context values,
                      const task_source& source, std::source_location where)
{
    const boost::intrusive_ptr<posted_job> self(new posted_job(std::move(values), source), false);
    self->set_location(where);
    self->prepare(core_of(target), call);
    if (offer(self, route::try_post, call))
        return false;
    self->build();
    if (self->build_failure_) {
        self->cancel();
        std::rethrow_exception(std::exchange(self->build_failure_, nullptr));
    }
    return true;
}

void posted_job::build() noexcept
{
    if (built_.is_set())
        return;
    try {
        function_ = task_access::build(source_);
    } catch (...) {
        build_failure_ = std::current_exception();
    }
    built_.set();
}

task& posted_job::function() noexcept
{
    if (std::this_thread::get_id() == caller_) // as in a policy's handler
        build();
    built_.wait_until(never);
    return function_;
}

void posted_job::invoke(const std::stop_token& stop)
{
    if (!function())
        return;
    const bool takes_token = task_access::type(function_)->takes_stop_token;
    this_thread.next_stop_token = takes_token ? &stop : nullptr;
    function_();
}

void posted_job::destroy_function() noexcept
{
    if (built_.is_set()) // or else it goes with the caller's reference
        function_ = {};
}

void posted_job::deliver(job_ptr) noexcept
{
    if (exception_)
        report(exception_);
}

void* posted_job::target(const std::type_info& type) noexcept
{
    return function() ? task_access::type(function_)->target(task_access::storage(function_), type)
                      : nullptr;
}

task posted_job::take_posted_task() noexcept
{
    if (!claim(outcome::abandoned))
        return {};
    task taken = std::move(function());
    finish(this);
    return taken;
}

} // namespace spillway::detail
