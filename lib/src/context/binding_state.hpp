// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_lock.hpp"

#include <spillway/context.hpp>
#include <spillway/detail/scoped_binding.hpp>

#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/prefer.hpp>

#include <atomic>
#include <utility>

namespace spillway::detail {

/// What a `scoped_binding` shares with the copies of its executor. It changes once, at its end.
///
/// A coroutine copies its executor several times for each `co_await`, so a thread keeps spare
/// references to the last state that it copied. One that has ended holds nothing of the user's.
class binding_state
{
public:
    binding_state(context values, bool is_admitted) noexcept
        : is_admitted_(is_admitted), values_(std::move(values))
    {
    }

    context values() const noexcept;
    bool is_admitted() const noexcept { return is_admitted_.load(std::memory_order_relaxed); }
    void end() noexcept;

    friend void intrusive_ptr_add_ref(binding_state* state) noexcept;
    friend void intrusive_ptr_release(binding_state* state) noexcept;

private:
    struct spare_references;

    void drop(std::size_t references) noexcept;

    std::atomic<std::size_t> references_{0};
    std::atomic<bool> is_admitted_;
    mutable spin_lock lock_;
    context values_;
};

/// The values are read when it runs: it may be a strand's batch, which others join meanwhile.
template <class Function>
struct scope_bound_function
{
    void operator()()
    {
        const context_scope scope(state->values());
        detail::call_within(scope, std::move(function));
    }
    context bound_context() const noexcept { return state->values(); }

    binding_ptr state;
    Function function;
};

/// How a `bound_executor` with a scoped binding executes.
template <class Executor, class Function>
void execute_bound(const binding_ptr& state, const Executor& inner, Function&& function)
{
    scope_bound_function<std::decay_t<Function>> bound{state, std::forward<Function>(function)};
    // Tracked for this call alone, as an idle socket's copy must not count as work.
    if (state->is_admitted()) {
        boost::asio::prefer(inner, boost::asio::execution::outstanding_work.tracked)
            .execute(std::move(bound));
    } else {
        inner.execute(std::move(bound));
    }
}

} // namespace spillway::detail
