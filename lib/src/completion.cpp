// SPDX-License-Identifier: BSL-1.0
#include "core.hpp"
#include "drain.hpp"
#include "platform/system.hpp"
#include "task_access.hpp"

#include <spillway/bound_executor.hpp>
#include <spillway/detail/completion.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <thread>

namespace spillway::detail {
namespace {

thread_local constinit unsigned initiations_on_stack = 0;

class side_thread : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit side_thread(boost::asio::execution_context& owner) : service(owner) {}
    ~side_thread() override { finish(); }

    /// The executor's context is only there to keep the loop alive.
    boost::asio::any_io_executor executor() const
    {
        return bound_executor(ownership_, loop_->get_executor());
    }

private:
    struct event_loop : boost::asio::io_context
    {
        void run_until_stopped()
        {
            platform::name_this_thread("spillway.side", "");
            const auto work = make_work_guard(*this);
            run();
            shutdown(); // a timer that fired later might find its awaiter's context gone
        }
    };

    void shutdown() override { finish(); }

    void finish()
    {
        if (!thread_.joinable())
            return;
        post(*loop_, [loop = loop_.get()] { loop->stop(); }); // after what is already queued
        join_unless_self(thread_);
    }

    std::shared_ptr<event_loop> loop_ = std::make_shared<event_loop>();
    spillway::context ownership_ = spillway::context().with(new_context_key(), loop_);
    std::thread thread_{[loop = loop_] { loop->run_until_stopped(); }};
};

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

boost::asio::any_io_executor side_executor(pool& target)
{
    boost::asio::execution_context& services = target;
    return boost::asio::use_service<side_thread>(services).executor();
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
