// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/job.hpp>
#include <spillway/task.hpp>

#include <thread>

namespace spillway::detail {

/// A `try_post` task that has a key or a limit on time of its own.
///
/// A refusal must leave the function with its caller, so the job is offered without it. Whoever
/// needs it sooner than the caller has built it waits.
class posted_job final : public job
{
public:
    /// Returns whether the pool took it. `values` is the context that `source` has.
    static bool post(pool& target, const call_options& call, context values,
                     const task_source& source, std::source_location where);

private:
    posted_job(context values, const task_source& source);

    task& function() noexcept;
    void build() noexcept;

    void invoke(const std::stop_token& stop) override;
    void destroy_function() noexcept override;
    void deliver(job_ptr self) noexcept override;
    void* target(const std::type_info& type) noexcept override;
    void build_posted_task() noexcept override { function(); }
    task take_posted_task() noexcept override;

    const std::thread::id caller_ = std::this_thread::get_id();
    const task_source& source_;
    std::exception_ptr build_failure_; // the caller's alone
    event built_;
    task function_;
};

} // namespace spillway::detail
