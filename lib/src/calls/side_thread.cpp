// SPDX-License-Identifier: BSL-1.0

#include "calls/side_thread.hpp"

#include "base/platform/system.hpp"
#include "run/core.hpp"

#include <boost/asio/executor_work_guard.hpp>

namespace spillway::detail {

side_thread::side_thread(boost::asio::execution_context& owner)
    : service(owner),
      loop_(std::make_shared<event_loop>(core::of(static_cast<pool&>(owner)).fixed().max_waiting)),
      thread_([loop = loop_] { loop->run(); })
{
}

side_thread::~side_thread()
{
    stop_thread();
}

side_thread& side_thread::of(pool& owner)
{
    boost::asio::execution_context& services = owner;
    return boost::asio::use_service<side_thread>(services);
}

side_thread* side_thread::find(pool& owner)
{
    boost::asio::execution_context& services = owner;
    return boost::asio::has_service<side_thread>(services) ? &of(owner) : nullptr;
}

std::size_t side_thread::pending_refusals(pool& owner)
{
    const side_thread* const side = find(owner);
    return side ? side->loop_->backlog.size() : 0;
}

void side_thread::await_room(pool& owner)
{
    if (!refusal_backlog::is_any_full())
        return;
    if (side_thread* const side = find(owner))
        side->loop_->backlog.await_room();
}

void side_thread::finish(pool& owner)
{
    if (side_thread* const side = find(owner))
        side->stop_thread();
}

void side_thread::event_loop::run()
{
    platform::name_this_thread("spillway.side", "");
    backlog.deliver_on_this_thread();
    {
        const auto work = make_work_guard(io);
        io.run();
    }
    io.restart();
    io.poll();
    has_timers = !io.stopped();
    flushed.set();
    io.run(); // a call with a timer completes only once that has been cancelled
}

void side_thread::stop_thread()
{
    if (!thread_.joinable())
        return;
    loop_->io.stop();
    if (thread_.get_id() != std::this_thread::get_id() && loop_->flushed.wait_until(never) &&
        !loop_->has_timers)
        thread_.join();
    else
        thread_.detach();
}

} // namespace spillway::detail
