// SPDX-License-Identifier: BSL-1.0

#include "calls/initiation_scope.hpp"
#include "calls/late_error.hpp"
#include "calls/side_thread.hpp"

#include <spillway/detail/handler_job.hpp>

#include <boost/asio/dispatch.hpp>

namespace spillway::detail {

handler_job::handler_job(needs what, bool is_detached)
    : job(what, !is_detached),
      on_success_(what == needs::worker || what == needs::worker_and_stop_token
                      ? occasion::task_returned
                      : occasion::other),
      is_operation_(what == needs::nothing),
      is_detached_(is_detached)
{
}

void handler_job::launch(boost::intrusive_ptr<handler_job> self, call_site site,
                         const call_options& call, const destination& to)
{
    if (to.needs_thread) {
        // Any such call may add to the backlog, if only later, by expiry or eviction.
        if (pool* const owner = owner_of(site.target))
            side_thread::await_room(*owner);
        self->needs_thread_ = true;
        self->thread_finder_.emplace(site.target);
    }
    self->set_location(site.where);
    self->timers_ = std::move(site.timers);
    if (to.context)
        self->enlist(*to.context, site.target, site.coroutine_home, self->timers_ != nullptr);
    try {
        const initiation_scope scope;
        std::optional<context_scope> callers;
        if (!site.values.empty())
            callers.emplace(std::move(site.values));
        self->begin(site.target, call);
    } catch (...) { // it will never be delivered, but its cancellation slot may keep it
        self->thread_finder_.reset();
        self->delist();
        throw;
    }
}

void handler_job::begin(core& target, const call_options& call)
{
    job::start(this, *owner_of(target), route::async, call);
}

void handler_job::deliver(job_ptr self) noexcept
{
    if (exception_) {
        if (is_detached_)
            report(exception_);
        context_ = {};
    }
    const std::optional<pool_completer> finder = std::move(thread_finder_);
    if (!finder)
        return send_and_delist();
    const core_ptr reporter(&origin());
    const bool is_refusal =
        refusal_ || (is_operation_ && exception_ && is_mere_cancellation(exception_));
    const auto complete = [&](const task_source& source) {
        finder->complete(source, is_refusal ? occasion::refusal : on_success_, *this);
    };
    auto function = [this, self = std::move(self),
                     work = timers_ && timers_->loop ? finder : std::nullopt] {
        if (!work)
            return send_and_delist();
        // The token is not thread-safe, and no executor keeps its timer's handler apart from ours.
        const auto loop = timers_->loop;
        boost::asio::dispatch(*loop, [this, self, work] { send_and_delist(); });
    };
    try {
        with_source<decltype(function), task_kind::handler>(std::allocator<void>(), complete,
                                                            std::move(function));
    } catch (...) {
        report_to(*reporter, std::current_exception());
    }
}

void handler_job::send_and_delist() noexcept
{
    if (!claim_handler())
        return;
    try {
        send(std::move(timers_));
    } catch (...) {
        report_to(origin(), std::current_exception());
    }
    delist();
}

std::function<void()> handler_job::canceller()
{
    return [self = job_ptr(this)] { self->cancel(); };
}

} // namespace spillway::detail
