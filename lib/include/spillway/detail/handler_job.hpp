// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/call_timers.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/job.hpp>
#include <spillway/detail/pending_call.hpp>
#include <spillway/detail/pool_completer.hpp>

#include <memory>
#include <optional>

namespace spillway::detail {

/// What an initiation knows of its call, apart from the handler.
struct call_site
{
    core& target;
    std::shared_ptr<call_timers> timers;
    context values = {}; ///< In place of the current context, unless it is empty.
    std::source_location where = {};
    const boost::asio::execution_context* coroutine_home = nullptr;
};

/// The part of a job with a completion handler that does not depend on the handler's type.
class SPILLWAY_DECL handler_job : public job, private pending_call
{
protected:
    /// How to reach the handler.
    struct destination
    {
        boost::asio::execution_context* context;
        bool needs_thread; ///< `send` may run the handler, so the pool must choose where.
    };

    /// `is_detached` says that the handler ignores exceptions.
    handler_job(needs what, bool is_detached);

    /// Offers a new job to the pool. The handler is not called inside this call.
    static void launch(boost::intrusive_ptr<handler_job> self, call_site site,
                       const call_options& call, const destination& to);

    /// What `launch` does once the handler can be reached.
    virtual void begin(core& target, const call_options& call);

    /// Gives the handler and its arguments to its executor. Leaves nothing of the user's in the
    /// job, which the cancellation slot may keep for long.
    virtual void send(std::shared_ptr<call_timers> timers) = 0;

private:
    bool finishes_inline() const noexcept final { return needs_thread_; }
    void deliver(job_ptr self) noexcept final;
    std::function<void()> canceller() final;
    void send_and_delist() noexcept;

    occasion on_success_;
    bool is_operation_; // its refusals come as exceptions
    bool is_detached_;
    bool needs_thread_ = false;
    std::optional<pool_completer> thread_finder_;
    std::shared_ptr<call_timers> timers_;
};

} // namespace spillway::detail
