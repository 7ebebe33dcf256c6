// SPDX-License-Identifier: BSL-1.0

#include "base/policy_target.hpp"
#include "calls/cancel_channel.hpp"
#include "calls/late_error.hpp"
#include "calls/spawn_turn.hpp"
#include "context/request_terms.hpp"
#include "run/core.hpp"

#include <spillway/bound_executor.hpp>
#include <spillway/detail/spawn_job.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>

namespace spillway::detail {

namespace {

// Its first step has been counted as completed. So its last has this ending, and counts as a task
// even if it is an I/O handler.
void count_ending(const job& spawned, outcome ending) noexcept
{
    core& origin = *spawned.origin_pool;
    origin.labels.count_ending(spawned.label(), ending);
    if (this_thread.top && this_thread.top->is_task)
        this_thread.top->ending = ending;
    else
        origin.sched.count_last_step(ending);
}

} // namespace

running_job::~running_job()
{
    if (job_) {
        if (job_->claim_delivery())
            job_->refusal_ = boost::asio::error::operation_aborted;
        end();
    }
}

void running_job::finish(std::exception_ptr error) noexcept
{
    if (error)
        count_ending(*job_,
                     job_->judge(true, job_->is_interrupted_.load(std::memory_order_relaxed)));
    if (error && has_passed(job_->deadline))
        error = as_late_error(error);
    if (error)
        job_->note_exception(std::move(error), job_->context_);
    end();
}

void running_job::end() noexcept
{
    binding_.end();
    if (holds_permit_)
        holds_permit_->store(false, std::memory_order_relaxed);
    if (own_key_)
        own_key_->store(nullptr, std::memory_order_relaxed);
    // An I/O handler does not count as a task, so a drain could end between the permit's release
    // and the completion.
    core& origin = *job_->origin_pool;
    if (origin.own_worker() && this_thread.self->shown.in_reactor.load(std::memory_order_relaxed))
        origin.while_busy([this] { job::finish(std::move(job_)); });
    else
        job::finish(std::move(job_));
}

/// Spawns the coroutine. If there is a turn or a channel, it must run on the strand.
struct coroutine_launcher::first_step
{
    void operator()()
    {
        if (turn)
            turn->pass();
        if (!channel)
            return spawn(std::move(started), bound, {});
        const time_point deadline = started.get().deadline;
        spawn(std::move(started), bound, channel->slot());
        channel->open(tracked, deadline);
    }

    running_job started;
    spawn_function spawn;
    boost::asio::any_io_executor bound;
    std::shared_ptr<spawn_turn> turn;
    std::shared_ptr<cancel_channel> channel;
    boost::asio::any_io_executor tracked = {};
};

coroutine_launcher::coroutine_launcher(pool& target, boost::asio::any_io_executor strand,
                                       bool cancellable)
    : strand_(std::move(strand)),
      turn_(strand_ ? std::make_shared<spawn_turn>(target, unbound(strand_)) : nullptr)
{
    if (cancellable)
        allow_cancellation();
}

void coroutine_launcher::allow_cancellation()
{
    if (!channel_)
        channel_ = std::make_shared<cancel_channel>();
}

void coroutine_launcher::note_offered(spawn_turn& turn) noexcept
{
    turn.note_offered();
}

boost::asio::any_io_executor coroutine_launcher::choose_executor(const job& owner,
                                                                 pool& origin) const
{
    if (strand_)
        return strand_;
    // Asio's cancellation is not thread-safe, so a coroutine that may get one needs a strand.
    const boost::asio::any_io_executor home =
        owner.spilled_to_ ? owner.spilled_to_->executor : origin.get_executor();
    return channel_ ? serialised(home) : home;
}

void coroutine_launcher::launch(running_job started, spawn_function spawn)
{
    namespace asio = boost::asio;
    const job& owner = started.get();
    pool* const origin = owner.origin_pool->owner();
    if (!origin) // a policy's handler kept the task for longer than the pool lived
        return;

    const asio::any_io_executor executor = choose_executor(owner, *origin);
    started.holds_permit_ = std::make_shared<std::atomic<bool>>(true);
    context values = for_spawn(owner.context_, owner.origin_pool->spawn_key, started.holds_permit_,
                               owner.where_);
    if (owner.key) {
        auto terms = std::make_shared<request_terms>(terms_in(values));
        terms->own_key = started.own_key_ =
            std::make_shared<std::atomic<const key_line*>>(owner.key);
        values = with_value(values, request_terms::key, std::move(terms));
    }
    asio::any_io_executor bound =
        started.binding_.bind(std::move(values), executor, scoped_binding::admission::granted);
    first_step step{std::move(started), spawn, std::move(bound), turn_, channel_};
    if (!turn_ && !channel_)
        return step();

    // So that the step never meets the policy, and `join()` waits while it awaits its turn.
    const auto tracked = asio::prefer(executor, asio::execution::outstanding_work.tracked);
    step.tracked = tracked;
    const std::shared_ptr<spawn_turn> turn = turn_;
    // A job that came from no queue may be running inside the strand, ahead of what waits there.
    if (turn && !(owner.host_pool.load(std::memory_order_relaxed) && turn->is_due())) {
        turn->when_due([tracked, reporter = owner.origin_pool,
                        waiting = std::make_shared<first_step>(std::move(step))] {
            reporter->guard([&] { asio::post(tracked, std::move(*waiting)); });
        });
        return;
    }
    asio::dispatch(tracked, std::move(step));
    if (turn)
        turn->pass();
}

void coroutine_launcher::cancel(boost::asio::cancellation_type type)
{
    if (channel_)
        channel_->send(type);
}

void coroutine_launcher::finish() noexcept
{
    strand_ = {};
    if (const auto turn = std::exchange(turn_, nullptr))
        turn->pass();
    if (channel_)
        channel_->close();
}

} // namespace spillway::detail
