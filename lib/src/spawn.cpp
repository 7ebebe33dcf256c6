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
        end();
    }
}

void running_job::finish(std::exception_ptr error) noexcept
{
    if (error && this_thread.top)
        this_thread.top->ending = outcome::failed;
    job_->exception_ = std::move(error);
    end();
}

void running_job::end() noexcept
{
    if (holds_permit_)
        holds_permit_->store(false, std::memory_order_relaxed);
    // An I/O handler does not count as a task, so a drain could end between the permit's release
    // and the completion.
    core& origin = *job_->origin_;
    if (origin.is_own_worker() && this_thread.self->in_reactor.load(std::memory_order_relaxed))
        origin.while_busy([this] { job::finish(std::move(job_)); });
    else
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

    started.holds_permit_ = std::make_shared<std::atomic<bool>>(true);
    const asio::any_io_executor bound =
        rebind(owner.context_.with(owner.origin_->spawn_key(), started.holds_permit_), executor);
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
    if (!channel_) // its awaiter has no cancellation slot
        return;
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
