// SPDX-License-Identifier: BSL-1.0

#include "calls/side_thread.hpp"

#include "run/core.hpp"

namespace spillway::detail {
namespace {

struct side_repair_mutex : std::mutex
{
};

std::shared_ptr<side_loop> make_side_loop(const core& state)
{
    return std::make_shared<side_loop>(
        state.manual ? make_timekeeper("spillway.time") : state.keeper, state.sched.max_waiting());
}

} // namespace

side_thread::side_thread(boost::asio::execution_context& owner)
    : service(owner), state_(core::of(static_cast<pool&>(owner))), loop_(make_side_loop(state_))
{
}

side_thread::~side_thread()
{
    // Nobody runs the spare that Asio makes when two threads ask for the service at once.
    if (loop_.use_count() > 1)
        state_.guard([this] { end(); });
}

std::shared_ptr<side_loop> side_thread::loop_of(pool& owner)
{
    boost::asio::execution_context& services = owner;
    return boost::asio::use_service<side_thread>(services).loop();
}

side_thread* side_thread::find(pool& owner)
{
    boost::asio::execution_context& services = owner;
    return boost::asio::has_service<side_thread>(services)
               ? &boost::asio::use_service<side_thread>(services)
               : nullptr;
}

std::size_t side_thread::pending_refusals(pool& owner)
{
    side_thread* const side = find(owner);
    return side ? side->loop()->backlog().size() : 0;
}

void side_thread::await_room(pool& owner)
{
    if (!refusal_backlog::is_any_full())
        return;
    if (side_thread* const side = find(owner))
        side->loop()->backlog().await_room();
}

void side_thread::follow_limit(pool& owner)
{
    if (side_thread* const side = find(owner))
        side->loop()->backlog().set_limit([&] { return side->state_.sched.max_waiting(); });
}

void side_thread::finish(pool& owner)
{
    if (side_thread* const side = find(owner))
        side->end();
}

void side_thread::end()
{
    fork_.reset();
    loop()->finish();
}

void side_thread::notify_fork(boost::asio::execution_context::fork_event stage)
{
    fork_.reset();
    side_loop& current = *loop();
    if (stage == boost::asio::execution_context::fork_prepare)
        current.park_until(fork_.emplace().get_future());
}

// A child that only destroys the pool need not have called `notify_fork`.
const std::shared_ptr<side_loop>& side_thread::loop()
{
    if (generation_ != fork_generation()) [[unlikely]]
        survive_fork();
    return loop_;
}

void side_thread::survive_fork()
{
    const std::lock_guard lock(process_wide<side_repair_mutex>());
    if (generation_ == fork_generation())
        return;
    fork_.reset();
    const side_loop::fork_damage damage = loop_->survive_fork();
    if (damage == side_loop::fork_damage::lost_loop)
        loop_ = make_side_loop(state_);
    else if (damage == side_loop::fork_damage::lost_callback)
        state_.work_finished();
    generation_ = fork_generation();
}

} // namespace spillway::detail
