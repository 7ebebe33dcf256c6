// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/drain_report.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/execution/context.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/system_executor.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace spillway::detail {

/// The handler of an `async_drain`.
class drain_completion
{
public:
    virtual ~drain_completion() = default;

    /// Has the handler's executor `call` it, and lets go of that executor.
    virtual void dispatch(std::shared_ptr<drain_completion> self) = 0;

    /// Does nothing after the first time.
    void call()
    {
        if (!was_called.exchange(true))
            call_handler();
    }

    drain_report report;
    std::atomic<bool> was_called{false};

private:
    virtual void call_handler() = 0;
};

template <class Handler, class Executor>
class drain_handler : public drain_completion
{
public:
    drain_handler(Handler&& handler, Executor&& executor)
        : handler_(std::move(handler)), executor_(std::move(executor))
    {
    }

private:
    void dispatch(std::shared_ptr<drain_completion> self) override
    {
        const Executor executor = std::move(executor_.value());
        executor_.reset();
        executor.execute([self = std::move(self)] { self->call(); });
    }

    void call_handler() override
    {
        Handler handler = std::move(handler_);
        std::move(handler)(std::move(report));
    }

    Handler handler_;
    std::optional<Executor> executor_;
};

/// Drains `target` on a new thread, and completes there as if on one of its workers.
SPILLWAY_DECL void start_drain(pool& target, duration grace, bool caller_is_tracked,
                               std::shared_ptr<drain_completion> done);

template <class Executor>
bool belongs_to(const Executor& executor, const boost::asio::execution_context& owner)
{
    namespace asio = boost::asio;
    // Asking the system executor for its context would start that context's threads.
    if constexpr (!std::is_same_v<Executor, asio::system_executor> &&
                  asio::can_query<Executor, asio::execution::context_t>::value) {
        const asio::execution_context& found = asio::query(executor, asio::execution::context);
        return &found == &owner;
    } else {
        return false;
    }
}

} // namespace spillway::detail
