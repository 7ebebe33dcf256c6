// SPDX-License-Identifier: BSL-1.0

#include "calls/unwinding.hpp"
#include "run/core.hpp"
#include "run/manual.hpp"

#include <spillway/detail/pending_call.hpp>

#include <boost/intrusive/list.hpp>

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <vector>

namespace spillway::detail {

/// The calls whose handlers belong to one execution context. A call that ends during the shutdown
/// gives its handler to the context's queue as usual, which is shut down later and destroys it.
class pending_calls : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit pending_calls(boost::asio::execution_context& owner) : service(owner) {}

    ~pending_calls() override
    {
        for (unsigned round = 0; !give_up_on([](const pending_call&) { return true; });)
            back_off(round++);
    }

    void add(pending_call& call) noexcept
    {
        const std::lock_guard lock(lock_);
        calls_.push_back(call);
        call.list_ = this;
    }

    void remove(pending_call& call) noexcept
    {
        const std::lock_guard lock(lock_);
        unlink(call);
    }

private:
    static constexpr std::chrono::seconds least_patience{1};

    /// A call that has not ended.
    struct straggler
    {
        std::function<void()> cancel;
        core_ptr target;
    };

    void shutdown() override
    {
        if (std::exchange(is_shutting_down_, true)) // pools may await each other
            return;
        if (unwinding::is_early(context())) {
            unwind_targets(); // the context lives on, so the other calls may too
        } else {
            for (const straggler& call : stragglers())
                call.target->guard(call.cancel);
            await_calls();
        }
        is_shutting_down_ = false;
    }

    void await_calls()
    {
        const time_point start = now();
        for (unsigned round = 0; awaits_any(); back_off(round++)) {
            unwind_targets();
            give_up_on([waited = now() - start](const pending_call& call) {
                return this_thread.is_exiting || waited >= patience_with(call);
            });
        }
    }

    static duration patience_with(const pending_call& call) noexcept
    {
        if (call.has_timer_) // it would fire at a handler whose context has gone
            return duration::max();
        return std::max<duration>(call.target_->fixed().shutdown_grace, least_patience);
    }

    // A coroutine that runs on this very context is unwound by the rest of its shutdown.
    bool is_awaited(const pending_call& call) noexcept
    {
        return call.coroutine_home_ != &context();
    }

    bool awaits_any() noexcept
    {
        const std::lock_guard lock(lock_);
        return std::any_of(calls_.begin(), calls_.end(),
                           [this](const pending_call& call) { return is_awaited(call); });
    }

    std::vector<straggler> stragglers()
    {
        std::vector<straggler> found;
        const std::lock_guard lock(lock_);
        for (pending_call& call : calls_)
            found.push_back({call.canceller(), call.target_});
        return found;
    }

    /// A coroutine in a stopped pool ends only by being unwound, and its destructors may use its
    /// awaiter's frame. Asio can unwind all of a context's coroutines, but not one.
    void unwind_targets()
    {
        std::vector<core_ptr> targets;
        {
            const std::lock_guard lock(lock_);
            for (const pending_call& call : calls_) {
                if (is_awaited(call) && call.coroutine_home_ &&
                    call.coroutine_home_ == call.target_->owner() &&
                    std::find(targets.begin(), targets.end(), call.target_) == targets.end())
                    targets.emplace_back(call.target_);
            }
        }
        for (const core_ptr& target : targets) {
            // Nobody else will run it. If it has nothing to run, only unwinding can end the call.
            if (target->is_driven_by_this_thread() && !step(*target) && awaits_any())
                target->apply(&scheduler::stop);
            unwinding::if_stopped(*target);
        }
    }

    /// Leaks the handlers of the chosen calls, since their tasks may yet use what they own.
    /// Returns whether no call is left.
    template <class Predicate>
    bool give_up_on(Predicate is_chosen)
    {
        std::vector<straggler> lost;
        std::unique_lock lock(lock_);
        for (auto next = calls_.begin(); next != calls_.end();) {
            pending_call& call = *next++;
            if (is_chosen(call) && call.claim_handler()) {
                lost.push_back({call.canceller(), call.target_});
                unlink(call);
            }
        }
        const bool is_empty = calls_.empty();
        lock.unlock();
        for (straggler& call : lost)
            keep_for_ever(std::move(call));
        return is_empty;
    }

    static void keep_for_ever(straggler call)
    {
        if (!this_thread.is_exiting) {
            call.target->report(std::make_exception_ptr(std::runtime_error(
                "a call's handler is leaked: its executor was destroyed while the task ran")));
        }
        struct kept_call
        {
            straggler call;
            kept_call* older = nullptr;
        };
        static constinit std::atomic<kept_call*> newest{nullptr}; // no lock for a fork to strand
        auto* const kept = new kept_call{std::move(call)};
        kept->older = newest.exchange(kept);
    }

    void unlink(pending_call& call) noexcept
    {
        calls_.erase(calls_.iterator_to(call));
        call.list_ = nullptr;
    }

    spin_lock lock_; // whoever finds the list empty may destroy it
    boost::intrusive::list<pending_call> calls_;
    bool is_shutting_down_ = false;
};

void pending_call::enlist(boost::asio::execution_context& awaiter, core& target,
                          const boost::asio::execution_context* coroutine_home, bool has_timer)
{
    target_ = &target;
    coroutine_home_ = coroutine_home;
    has_timer_ = has_timer;
    boost::asio::use_service<pending_calls>(awaiter).add(*this);
}

void pending_call::delist() noexcept
{
    if (list_)
        list_->remove(*this);
}

} // namespace spillway::detail
