// SPDX-License-Identifier: BSL-1.0
#include "core.hpp"
#include "task_access.hpp"

#include <spillway/detail/completion.hpp>

#include <boost/asio/post.hpp>

namespace spillway::detail {
namespace {

thread_local constinit unsigned initiations_on_stack = 0;

void run_completion(core& state, task& function) noexcept
{
    const auto call = [&function] { call_in(context(), function); };
    state.guard(call);
}

void complete_aside(pool& owner, task function)
{
    post(side_executor(owner),
         [state = core_ptr(&core::of(owner)), work = pool_completer(owner),
          function = std::move(function)]() mutable { run_completion(*state, function); });
}

void complete_after_stop(core& state, task function)
{
    pool* const owner = state.owner();
    if (owner && initiations_on_stack > 0)
        complete_aside(*owner, std::move(function));
    else
        run_completion(state, function);
}

/// A completion in the pool's queue. If the pool is cancelled or destroyed first, it runs then.
class queued_completion
{
public:
    queued_completion(core& state, task function)
        : state_(&state),
          function_(std::move(function)),
          on_cancel_(state.cancel_token(), rescue{this})
    {
    }

    queued_completion(const queued_completion&) = delete;
    queued_completion& operator=(const queued_completion&) = delete;
    ~queued_completion() { rescue{this}(); } // a restart has replaced the token

    void run()
    {
        if (!claimed_.test_and_set())
            function_();
    }

private:
    struct rescue
    {
        void operator()() const
        {
            // Locals, as the handler may cause this object's destruction.
            const core_ptr state = self->state_;
            if (!self->claimed_.test_and_set())
                complete_after_stop(*state, std::move(self->function_));
        }

        queued_completion* self;
    };

    core_ptr state_;
    task function_;
    std::atomic_flag claimed_;
    std::stop_callback<rescue> on_cancel_;
};

} // namespace

void start_async(job_ptr started, pool& target, const call_options& call)
{
    struct initiating
    {
        initiating() { ++initiations_on_stack; }
        ~initiating() { --initiations_on_stack; }
    } const mark;
    job::start(std::move(started), target, route::async, call);
}

pool_completer::pool_completer(pool& target) noexcept : state_(&core::of(target))
{
    state_->work_started();
}

pool_completer::~pool_completer()
{
    if (state_)
        state_->work_finished();
}

void pool_completer::complete_source(const task_source& source, occasion why) const
{
    namespace execution = boost::asio::execution;
    task function = task_access::build(source);
    if (why == occasion::task_returned && state_->is_own_worker() && initiations_on_stack == 0) {
        run_completion(*state_, function);
        return;
    }
    const auto send = [&](pool& owner) {
        if (why == occasion::refusal) {
            complete_aside(owner, std::move(function));
            return;
        }
        boost::asio::prefer(owner.get_executor(), execution::blocking.never,
                            execution::outstanding_work.tracked)
            .execute([queued = std::make_unique<queued_completion>(*state_, std::move(function))] {
                queued->run();
            });
    };
    if (!state_->visit_unless_stopped(send))
        complete_after_stop(*state_, std::move(function));
}

} // namespace spillway::detail
