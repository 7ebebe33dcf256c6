// SPDX-License-Identifier: BSL-1.0

#include "core.hpp"
#include "policy_target.hpp"

#include <spillway/bound_executor.hpp>
#include <spillway/detail/spawn_job.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

namespace spillway::detail {

running_job::~running_job()
{
    if (job_) {
        job_->refusal_ = boost::asio::error::operation_aborted;
        job::finish(std::move(job_));
    }
}

void running_job::finish(std::exception_ptr error) noexcept
{
    if (error && this_thread.top)
        this_thread.top->ending = outcome::failed;
    job_->exception_ = std::move(error);
    job::finish(std::move(job_));
}

struct coroutine_launcher::cancel_channel
{
    // Held only while the coroutine lives, as both keep a tracked executor.
    struct connection
    {
        boost::asio::any_io_executor strand;
        boost::asio::cancellation_signal signal; // used only on the strand
    };

    std::shared_ptr<connection> exchange(std::shared_ptr<connection> next) noexcept
    {
        const std::lock_guard guard(lock);
        return std::exchange(current, std::move(next));
    }

    /// Call on the strand.
    void emit_wanted()
    {
        std::unique_lock guard(lock);
        const std::shared_ptr<connection> open = current;
        const auto type = std::exchange(wanted, boost::asio::cancellation_type::none);
        guard.unlock();
        if (open && !!type)
            open->signal.emit(type);
    }

    spin_lock lock;
    std::shared_ptr<connection> current;
    boost::asio::cancellation_type wanted = boost::asio::cancellation_type::none;
};

coroutine_launcher::coroutine_launcher(boost::asio::any_io_executor strand, bool cancellable)
    : strand_(std::move(strand)),
      channel_(cancellable ? std::make_shared<cancel_channel>() : nullptr)
{
}

void coroutine_launcher::launch(running_job started, spawn_function spawn)
{
    namespace asio = boost::asio;
    const job& owner = started.get();
    pool* const origin = owner.origin_->owner();
    if (!origin) // a policy's handler kept the task for longer than the pool lived
        return;

    // Tracked, so that none of the coroutine's later steps meets the policy.
    const auto tracked = [](const auto& executor) {
        return asio::prefer(executor, asio::execution::outstanding_work.tracked);
    };
    asio::any_io_executor executor;
    if (strand_)
        executor = tracked(strand_);
    else if (owner.spilled_to_)
        executor = tracked(owner.spilled_to_->executor);
    else
        executor = tracked(origin->get_executor());
    // Asio's cancellation is not thread-safe, so a coroutine that may get one needs a strand.
    if (channel_ && !strand_)
        executor = asio::make_strand(executor);

    static constexpr char holds_permit = 0;
    const asio::any_io_executor bound = rebind(
        owner.context_.with(owner.origin_->spawn_key(), {std::shared_ptr<void>(), &holds_permit}),
        executor);
    if (!channel_) {
        spawn(std::move(started), bound, {});
        return;
    }

    asio::dispatch(executor, [started = std::move(started), spawn, executor, bound,
                              channel = channel_]() mutable {
        const auto open = std::make_shared<cancel_channel::connection>();
        open->strand = executor;
        channel->exchange(open);
        spawn(std::move(started), bound, open->signal.slot());
        channel->emit_wanted();
    });
}

void coroutine_launcher::cancel(boost::asio::cancellation_type type)
{
    std::unique_lock guard(channel_->lock);
    channel_->wanted |= type;
    const auto open = channel_->current;
    guard.unlock();
    if (open)
        boost::asio::post(open->strand, [channel = channel_] { channel->emit_wanted(); });
}

void coroutine_launcher::finish() noexcept
{
    strand_ = {};
    if (channel_)
        channel_->exchange(nullptr);
}

} // namespace spillway::detail
