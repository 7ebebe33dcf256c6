// SPDX-License-Identifier: BSL-1.0

#include "calls/side_loop.hpp"

#include "system/asio_internals.hpp"
#include "system/service_thread.hpp"

#include <utility>

namespace spillway::detail {
namespace {

// The timekeeper has its own alarms to ring, and cannot see when one of Asio's timers is due.
constexpr unsigned side_handlers_per_alarm = 64;
constexpr std::chrono::milliseconds side_timer_resolution(10);

constexpr std::chrono::seconds longest_wait_before_fork(1);

thread_local constinit const side_loop* side_loop_run_here = nullptr;

} // namespace

side_loop::side_loop(std::shared_ptr<timekeeper> keeper, std::size_t most_refusals)
    : keeper_(std::move(keeper)),
      backlog_(most_refusals),
      alarm_(keeper_, [](void* self) noexcept { static_cast<side_loop*>(self)->on_alarm(); }, this)
{
}

void side_loop::ensure_running() noexcept
{
    if (has_thread_)
        return;
    const std::lock_guard lock(mutex_);
    if (has_thread_ || is_finishing_)
        return;
    // A hook on the timekeeper may go on to wait for the refusal.
    if (!is_own_thread(*keeper_) || side_loop_run_here == this || !try_start())
        call_timekeeper();
}

void side_loop::call_timekeeper() noexcept
{
    self_ = shared_from_this();
    alarm_.ring_by(now());
}

bool side_loop::try_start() noexcept
{
    backoff_.time_is(now());
    if (!backoff_.allows_retry())
        return false;
    try {
        thread_ =
            start_service_thread("spillway.side", [self = shared_from_this()] { self->run(); });
    } catch (const std::exception&) {
        backoff_.failed(now());
        return false;
    }
    if (is_finishing_)
        thread_.detach();
    has_thread_ = true;
    self_.reset();
    return true;
}

void side_loop::on_alarm() noexcept
{
    if (generation_ != fork_generation())
        return;
    std::shared_ptr<side_loop> self; // it may be the last, so it outlives the lock
    std::unique_lock lock(mutex_);
    self = self_;
    const bool is_flushing = is_finishing_ && !flushed_.is_set();
    if (!self || (!is_flushing && try_start()))
        return;
    lock.unlock();

    side_loop_run_here = this;
    position_ = position::in_asio;
    io_.restart();
    unsigned ran = 0;
    while (ran < side_handlers_per_alarm && io_.poll_one() > 0)
        ++ran;
    const bool has_work = !io_.stopped();
    position_ = position::absent;
    side_loop_run_here = nullptr;

    lock.lock();
    if (ran == side_handlers_per_alarm)
        return alarm_.ring_by(now());
    if (has_work)
        alarm_.ring_by(now() + side_timer_resolution);
    else if (is_flushing || flushed_.is_set())
        self_.reset();
    else
        alarm_.ring_by(backoff_.retry_time());
    if (is_flushing)
        flushed_.set();
}

// Under the lock, so that it cannot undo the stop in `finish`.
bool side_loop::restart_unless_finishing() noexcept
{
    const std::lock_guard lock(mutex_);
    if (is_finishing_)
        idling_.reset();
    else if (!idling_)
        idling_.emplace(io_.get_executor());
    io_.restart();
    return !is_finishing_;
}

void side_loop::run() noexcept
{
    side_loop_run_here = this;
    position_ = position::in_asio;
    backlog_.deliver_on_this_thread();
    while (restart_unless_finishing())
        io_.run();
    io_.poll();
    has_timers_ = !io_.stopped();
    flushed_.set();
    io_.run(); // a call with a timer completes only once that has been cancelled
}

void side_loop::finish() noexcept
{
    std::unique_lock lock(mutex_);
    if (std::exchange(is_finishing_, true))
        return;
    std::thread own = std::move(thread_);
    if (has_thread_)
        io_.stop();
    else
        call_timekeeper();
    lock.unlock();

    const bool waits = side_loop_run_here != this && (own.joinable() || !is_own_thread(*keeper_));
    if (waits) {
        flushed_.wait_until(never);
        await_ring(*keeper_); // or its reference could keep the timekeeper's thread past the pool
    }
    if (!own.joinable())
        return;
    if (waits && !has_timers_)
        own.join();
    else
        own.detach();
}

void side_loop::park_until(std::future<void> resumed)
{
    if (side_loop_run_here == this)
        return;
    std::promise<void> parking;
    const std::future<void> parked = parking.get_future();
    boost::asio::post(io_,
                      [this, parking = std::move(parking), resumed = std::move(resumed)]() mutable {
                          position_ = position::parked;
                          parking.set_value();
                          resumed.wait();
                          position_ = position::in_asio;
                      });
    ensure_running();
    parked.wait_for(longest_wait_before_fork);
}

side_loop::fork_damage side_loop::survive_fork()
{
    const bool has_forked_itself = side_loop_run_here == this;
    const position lost = has_forked_itself ? position::absent : position_.load();
    if (lost == position::in_asio)
        return fork_damage::lost_loop; // the lost thread's reference keeps it from destruction

    std::construct_at(&mutex_);
    backlog_.survive_fork();
    io_.notify_fork(boost::asio::execution_context::fork_child);
    if (!has_forked_itself) {
        std::construct_at(&thread_);
        idling_.reset();
        has_thread_ = false;
        position_ = position::absent;
    }
    if (lost != position::absent)
        asio_work_counts(io_).remove(); // for the handler that will never return
    generation_ = fork_generation();
    ensure_running();
    return lost == position::in_callback ? fork_damage::lost_callback : fork_damage::none;
}

} // namespace spillway::detail
