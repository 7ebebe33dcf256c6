// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/completion.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/handler_job.hpp>
#include <spillway/detail/pending_call.hpp>
#include <spillway/pool.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace spillway::detail {

/// Ends a drain. It is called once, on the handler's executor.
using drain_result = std::function<drain_report()>;

/// Drains `target` on a new thread, and calls `dispatch` there.
SPILLWAY_DECL void start_drain(pool& target, duration grace, bool caller_is_tracked,
                               std::function<void(drain_result)> dispatch);

/// Holds the handler of an `async_drain`.
template <class Handler>
class drain_call final : private pending_call,
                         public std::enable_shared_from_this<drain_call<Handler>>
{
public:
    drain_call(Handler&& handler, std::shared_ptr<call_timers> timers)
        : completer_(detail::make_completer<handover::dispatch>(handler)),
          handler_(std::move(handler)),
          timers_(std::move(timers))
    {
    }

    static void start(Handler&& handler, const call_site& site, duration grace)
    {
        const auto self = std::make_shared<drain_call>(std::move(handler), site.timers);
        boost::asio::execution_context* const awaiter = self->completer_->context;
        pool& target = *owner_of(site.target);
        const bool is_inside = awaiter == &target;
        if (awaiter && !is_inside) // a pool's destructor waits for its own drains
            self->enlist(*awaiter, site.target, nullptr, site.timers != nullptr);
        start_drain(target, grace, is_inside, [self](drain_result result) {
            self->end(std::move(result), [](const auto& executor, auto completion) {
                executor.execute(std::move(completion));
            });
        });
    }

private:
    // Every worker may be stuck, so the completion is dispatched rather than posted.
    using completer_type = completer_t<handover::dispatch, Handler>;

    // The drain goes on, and nobody hears of its end.
    std::function<void()> canceller() override
    {
        return [self = this->shared_from_this()] {
            self->end([] { return drain_report(); }, [](const auto&, auto) {});
        };
    }

    template <class Dispose>
    void end(drain_result result, Dispose dispose)
    {
        if (!claim_handler())
            return;
        const auto leave = [](drain_call* self) {
            self->handler_.reset();
            self->completer_.reset();
            self->delist();
        };
        const std::unique_ptr<drain_call, decltype(leave)> guard(this, leave);
        auto call = [handler = std::move(*handler_), result = std::move(result)]() mutable {
            std::move(handler)(result());
        };
        dispose(completer_->executor, timed_completion(std::move(call), std::move(timers_)));
    }

    std::optional<completer_type> completer_;
    std::optional<Handler> handler_;
    std::shared_ptr<call_timers> timers_;
};

} // namespace spillway::detail
