// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>

#include <boost/asio/execution_context.hpp>
#include <boost/intrusive/list_hook.hpp>

#include <atomic>
#include <functional>

namespace spillway::detail {

class pending_calls;

/// A call whose handler belongs to an execution context, the *awaiter's*.
///
/// The handler must be destroyed before that context, and after the task, which may refer to what
/// the handler owns. So the context's shutdown cancels the call and waits for it to end.
class SPILLWAY_DECL pending_call : public boost::intrusive::list_base_hook<>
{
public:
    pending_call(const pending_call&) = delete;
    pending_call& operator=(const pending_call&) = delete;

protected:
    pending_call() = default;
    ~pending_call() { delist(); }

    /// `coroutine_home` is where the call's coroutine runs, if it spawns one. `has_timer` says
    /// that a timer holds the handler too.
    void enlist(boost::asio::execution_context& awaiter, core& target,
                const boost::asio::execution_context* coroutine_home, bool has_timer);

    /// Takes the sole right to touch the handler and its executor.
    bool claim_handler() noexcept { return !claimed_.test_and_set(std::memory_order_acq_rel); }

    /// Call once nothing of the awaiter's is left here. Its context may be destroyed at once.
    void delist() noexcept;

private:
    friend pending_calls;

    /// A function that keeps this object alive, and ends the call as early as it can.
    virtual std::function<void()> canceller() = 0;

    pending_calls* list_ = nullptr;
    core* target_ = nullptr;
    const boost::asio::execution_context* coroutine_home_ = nullptr;
    bool has_timer_ = false;
    std::atomic_flag claimed_;
};

} // namespace spillway::detail
