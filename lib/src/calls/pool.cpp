// SPDX-License-Identifier: BSL-1.0

#include "base/access.hpp"
#include "base/settings.hpp"
#include "base/task_access.hpp"
#include "calls/class_of.hpp"
#include "calls/posted_job.hpp"
#include "calls/running_tasks.hpp"
#include "calls/side_thread.hpp"
#include "calls/unwinding.hpp"
#include "run/drain.hpp"
#include "run/intake.hpp"
#include "run/manual.hpp"
#include "run/phases.hpp"
#include "run/registry.hpp"
#include "run/running.hpp"
#include "run/teardown.hpp"

#include <spillway/cpu_count.hpp>
#include <spillway/pool.hpp>

#if BOOST_VERSION >= 108700
#include <boost/asio/config.hpp>
#endif

#include <cstdio>
#include <stdexcept>

namespace spillway {
namespace {

using detail::class_of, detail::scheduler;

/// `io_context`'s destructor is not virtual, so it may run without the pool's, under the workers.
class slicing_alarm : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit slicing_alarm(boost::asio::execution_context& owner)
        : service(owner), state_(&detail::core::of(static_cast<pool&>(owner)))
    {
    }

private:
    void shutdown() override
    {
        if (state_->expects_shutdown.load(std::memory_order_relaxed))
            return;
        std::fprintf(stderr,
                     "spillway: %s was destroyed as an io_context, whose destructor is not "
                     "virtual; own it as a "
                     "spillway::pool, and not by a unique_ptr<io_context>\n",
                     state_->describe().c_str());
        std::terminate();
    }

    detail::core_ptr state_;
};

detail::core& require_manual(detail::core& state, const char* call)
{
    if (!state.form.is_manual)
        throw std::logic_error(state.describe() + ": " + call +
                               " is for a pool that was made with spillway::manual");
    return state;
}

#if BOOST_VERSION >= 108700
void require_thread_safe_config(boost::asio::execution_context& context)
{
    const boost::asio::config config(context);
    for (const auto& [section, key] : {std::pair{"scheduler", "locking"},
                                       {"reactor", "registration_locking"},
                                       {"reactor", "io_locking"}}) {
        if (!config.get(section, key, true))
            detail::throw_invalid(std::string(section) + '.' + key, "0",
                                  "is unsafe, as several threads use a pool; leave it out, or "
                                  "write 1 (Asio reads any word as 0)");
    }
    // Asio would then keep what a handler posts from the other threads, and wake none of them.
    if (config.get("scheduler", "concurrency_hint", 0) == 1)
        detail::throw_invalid("scheduler.concurrency_hint", "1",
                              "is unsafe, as several threads use a pool; leave it out");
}
#endif

} // namespace

options pool::drop_in(std::size_t threads)
{
    return {.core_threads = threads,
            .max_threads = threads,
            .queue = unbounded(),
            .prestart = true,
            .shutdown_grace = {}};
}

pool::pool(options settings) : pool(std::move(settings), detail::pool_form{}) {}
pool::pool(options settings, held_t) : pool(std::move(settings), detail::pool_form{.is_held = true})
{
}
pool::pool(options settings, manual_t)
    : pool(std::move(settings), detail::pool_form{.is_manual = true})
{
}

pool::pool() : pool(2 * available_cpus()) {}

pool::pool(options settings, detail::pool_form form)
{
    set_up(std::move(settings), form);
}

#if BOOST_VERSION >= 108700
pool::pool(options settings, const service_maker& config)
    : pool(std::move(settings), detail::pool_form{}, config)
{
}

pool::pool(options settings, held_t, const service_maker& config)
    : pool(std::move(settings), detail::pool_form{.is_held = true}, config)
{
}

pool::pool(const service_maker& config) : pool(2 * available_cpus(), config) {}

pool::pool(options settings, detail::pool_form form, const service_maker& config)
    : io_context(config)
{
    require_thread_safe_config(*this); // not inside `make`, where a throw leaks Asio's services
    set_up(std::move(settings), form);
}
#endif

void pool::set_up(options settings, detail::pool_form form)
{
    core_ = new detail::core(
        *this, detail::resolve(std::move(settings), form.is_drop_in && !form.is_held ? 0 : 1),
        form);
    boost::asio::use_service<slicing_alarm>(static_cast<execution_context&>(*this));
    detail::register_pool(*this);
    core_->expects_shutdown.store(false, std::memory_order_relaxed);
    if (form.is_held)
        core_->apply(&scheduler::refresh);
    else if (!form.is_drop_in)
        detail::release(*core_);
}

// Called once the object is whole, so that an exception runs the destructor.
void pool::require_threads()
{
    core_->runners.store(1);
    detail::release(*core_);
    core_->runners.store(0);
    if (const auto failure = core_->failures.pop()) {
        while (core_->failures.pop()) {
        }
        std::rethrow_exception(*failure);
    }
}

pool::~pool()
{
    if (detail::is_orphaned(*core_)) {
        // Its locks and conditions are as the parent's threads left them, and its descriptors are
        // shared with the parent. So all is left, and the base class gets a new context to destroy.
        detail::unregister_pool(*this);
        core_.detach();
        ::new (static_cast<void*>(static_cast<io_context*>(this))) io_context;
        return;
    }
    detail::finish_for_destructor(*core_);
    detail::unregister_pool(*this);
    const detail::unwinding last(*this);
    detail::side_thread::finish(*this); // after the coroutines, whose awaiters may need it
    if (core_->manual)
        detail::end_chores(*core_);
    destroy();
    detail::destroy_queued_tasks(*core_);
    core_->detach_from_pool();
}

bool pool::try_post_source(const detail::task_source& source, const context& values,
                           const call_options* call, std::source_location where)
{
    detail::request offered{source, detail::route::try_post};
    if (call) {
        if (detail::access::key(*call) || detail::access::request(*call).deadline ||
            call->max_queue_time())
            return detail::posted_job::post(*this, *call, values, source, where);
        offered.when_full = call->when_full() ? &*call->when_full() : nullptr;
        offered.values = &values;
    }
    offered.order = class_of(values);
    offered.label = detail::label_of(values, where);
    return !detail::admit(*core_, offered);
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
    const context values = access::context_of(handed_back);
    return !detail::admit(*core_, {.source = detail::make_source(type, builder),
                                   .way = detail::route::try_post,
                                   .when_full = &reject,
                                   .owner = type.kind == detail::task_kind::job
                                                ? detail::stored_job(access::storage(handed_back))
                                                : nullptr,
                                   .built = access::storage(handed_back),
                                   .order = class_of(values),
                                   .label = type.label_of(access::storage(handed_back))});
}

permit pool::try_acquire_permit()
{
    return core_->sched.try_take_permit() ? detail::permit_access::make(*core_) : permit();
}

void pool::prestart()
{
    core_->apply(&scheduler::prestart);
}

pool::count_type pool::run()
{
    detail::require_outside(*core_, "run()");
    const auto ran = [this] {
        const pool_stats now = core_->sched.read(core_->now());
        return now.completed + now.failed + now.interrupted + now.io_handlers;
    };
    const std::uint64_t before = ran();
    resume();
    if (core_->form.is_manual)
        join();
    else
        detail::run_to_end(*core_);
    return ran() - before;
}

void pool::attach()
{
    core_->threads.attach();
}

void pool::close()
{
    core_->apply(&scheduler::close);
}

void pool::join()
{
    if (!join_until(detail::never) && core_->form.is_manual)
        throw std::logic_error(core_->describe() +
                               ": join() would block for ever, as a manual pool still has a "
                               "schedule, a retry, I/O, a work guard or a coroutine that awaits "
                               "another pool; close the pool, or end that work first");
}

bool pool::join_until(detail::time_point deadline)
{
    detail::require_outside(*core_, "join()");
    resume();
    detail::release(*core_);
    return detail::await_end(*core_, deadline);
}

void pool::wait_idle()
{
    detail::require_outside(*core_, "wait_idle()");
    if (!core_->manual) {
        detail::await(*core_, {detail::condition::idle});
        return;
    }
    run_until_idle();
    if (!detail::await(*core_, {detail::condition::idle}, detail::now()))
        core_->refuse_to_block("wait_idle()");
}

bool pool::step()
{
    return detail::step(require_manual(*core_, "step()"));
}

std::size_t pool::run_until_idle()
{
    return detail::run_until_idle(require_manual(*core_, "run_until_idle()"));
}

void pool::advance(saturating_duration span)
{
    detail::advance(require_manual(*core_, "advance()"), span);
}

void pool::stop()
{
    core_->apply(&scheduler::stop);
}

std::vector<task> pool::cancel()
{
    drain_report report;
    detail::cancel(*core_, report);
    return std::move(report.not_run);
}

drain_report pool::drain_until(detail::time_point deadline)
{
    detail::require_outside(*core_, "drain()");
    return detail::drain(*core_, deadline);
}

bool pool::stopped() const noexcept
{
    return core_->sched.has_stopped();
}

void pool::restart()
{
    if (detail::unwinding::has_happened(*this))
        throw std::logic_error(core_->describe() +
                               ": cannot restart, as its coroutines were unwound when the "
                               "context of one's awaiter was destroyed");
    detail::restart(*core_);
}

const std::string& pool::name() const noexcept
{
    return core_->fixed().name;
}

pool_stats pool::stats() const
{
    pool_stats snapshot = core_->stats();
    snapshot.pending_refusals = detail::side_thread::pending_refusals(*core_->owner());
    snapshot.oldest_tasks = detail::oldest_tasks(*core_, pool_stats::most_oldest_tasks);
    if (!snapshot.oldest_tasks.empty()) // it may be on a caller
        snapshot.longest_running = std::max(snapshot.longest_running, snapshot.oldest_tasks[0].age);
    return snapshot;
}

std::vector<running_task> pool::running() const
{
    return detail::running_tasks(*core_);
}

void pool::pause()
{
    core_->apply(&scheduler::pause);
}

void pool::resume()
{
    core_->apply(&scheduler::resume, false);
}

options pool::settings() const
{
    return core_->settings();
}

void pool::reconfigure(const reconfiguration& change)
{
    if (core_->reconfigure(change))
        detail::offer_heirs(*core_);
    if (change.max_waiting)
        detail::side_thread::follow_limit(*this);
}

void detail::execute(pool& target, std::size_t flags, const task_source& handler,
                     const context& bound)
{
    const task_class order = class_of(bound);
    if (order.is_plain() || (flags & blocks_always))
        execute(target, flags, handler);
    else
        execute_in_order(core::of(target), flags, handler, order);
}

context detail::background_context(const call_options& call, const pool& target)
{
    return for_background_call(access::request(call), core::of(target).sched.clock());
}

bool detail::is_worker_of(const pool& target) noexcept
{
    const core& state = core::of(target);
    return state.own_worker() || state.io.runs_on_this_thread();
}

std::size_t detail::occupancy(const pool& target) noexcept
{
    return core::of(target).sched.most_workers();
}

} // namespace spillway
