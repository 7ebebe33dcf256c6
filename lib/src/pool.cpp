// SPDX-License-Identifier: BSL-1.0

#include "core.hpp"
#include "drain.hpp"
#include "registry.hpp"
#include "settings.hpp"
#include "side_thread.hpp"
#include "task_access.hpp"
#include "unwinding.hpp"

#include <spillway/cpu_count.hpp>
#include <spillway/pool.hpp>

#include <stdexcept>

namespace spillway {

options pool::drop_in(std::size_t threads)
{
    return {.core_threads = threads,
            .max_threads = threads,
            .queue = unbounded(),
            .prestart = true,
            .shutdown_grace = {}};
}

pool::pool(options settings) : pool(std::move(settings), false, 1) {}
pool::pool(options settings, held_t) : pool(std::move(settings), true, 1) {}
pool::pool() : pool(2 * available_cpus()) {}

pool::pool(options settings, bool is_held, std::size_t fewest_threads)
    : core_(new detail::core(*this, *this, detail::resolve(std::move(settings), fewest_threads),
                             is_held))
{
    detail::register_pool(*this);
    if (!is_held)
        core_->release_hold();
}

pool::~pool()
{
    core_->finish_for_destructor();
    detail::join_drains(*this);
    detail::unregister_pool(*this);
    const detail::unwinding last(*this);
    detail::side_thread::finish(*this); // after the coroutines, whose awaiters may need it
    destroy();
    core_->destroy_queued_tasks();
    core_->detach_from_pool();
}

bool pool::try_post_source(const detail::task_source& source)
{
    return !core_->admit({source, detail::route::try_post});
}

bool pool::try_post(task&& handed_back)
{
    using access = detail::task_access;
    if (!handed_back)
        detail::throw_invalid("task", "empty", "cannot be posted");
    const detail::task_type& type = *access::type(handed_back);
    auto builder = [&](void* storage) {
        type.relocate(access::storage(handed_back), storage);
        access::type(handed_back) = nullptr;
    };
    return !core_->admit({.source = detail::make_source(type, builder),
                          .way = detail::route::try_post,
                          .when_full = &reject,
                          .built = access::storage(handed_back)});
}

permit pool::try_acquire_permit()
{
    return core_->try_acquire_permit();
}

void pool::prestart()
{
    core_->prestart();
}

pool::count_type pool::run()
{
    core_->require_outside("run()");
    const auto ran = [this] {
        const pool_stats now = stats();
        return now.completed + now.failed;
    };
    const std::uint64_t before = ran();
    core_->join(detail::never);
    return ran() - before;
}

void pool::attach()
{
    core_->attach();
}

void pool::close()
{
    core_->close();
}

void pool::join()
{
    join_until(detail::never);
}

bool pool::join_until(detail::time_point deadline)
{
    core_->require_outside("join()");
    return core_->join(deadline);
}

void pool::wait_idle()
{
    core_->require_outside("wait_idle()");
    core_->wait_idle();
}

void pool::stop()
{
    core_->stop();
}

std::vector<task> pool::cancel()
{
    drain_report report;
    core_->cancel(report);
    return std::move(report.not_run);
}

drain_report pool::drain_until(detail::time_point deadline)
{
    core_->require_outside("drain()");
    return detail::drain(*core_, deadline);
}

bool pool::stopped() const noexcept
{
    return core_->has_stopped();
}

void pool::restart()
{
    if (detail::unwinding::has_happened(*this))
        throw std::logic_error(core_->describe() +
                               ": cannot restart, as its coroutines were unwound when the "
                               "context of one's awaiter was destroyed");
    core_->restart();
}

const std::string& pool::name() const noexcept
{
    return core_->fixed().name;
}

pool_stats pool::stats() const
{
    pool_stats snapshot = core_->stats();
    snapshot.pending_refusals = detail::side_thread::pending_refusals(*core_->owner());
    return snapshot;
}

options pool::settings() const
{
    return core_->settings();
}

void pool::reconfigure(const reconfiguration& change)
{
    core_->reconfigure(change);
}

bool detail::is_worker_of(const pool& target) noexcept
{
    return core::of(target).is_own_worker();
}

std::size_t detail::occupancy(const pool& target) noexcept
{
    return core::of(target).occupancy();
}

} // namespace spillway
