// SPDX-License-Identifier: BSL-1.0

#include "context/binding_state.hpp"

#include <mutex>

namespace spillway::detail {

// It owns its references and points to no stack, so a fiber may leave the thread at any time.
struct binding_state::spare_references
{
    static constexpr std::size_t bulk = 64;

    BOOST_NOINLINE void refill_and_take(binding_state& wanted) noexcept
    {
        thread_local const struct closer
        {
            ~closer()
            {
                of_this_thread.give_up();
                of_this_thread.is_closed = true;
            }
        } at_exit;
        wanted.references_.fetch_add(is_closed ? 1 : 1 + bulk, std::memory_order_relaxed);
        give_up();
        if (!is_closed)
            *this = {&wanted, bulk};
    }

    void give_up() noexcept
    {
        binding_state* const last = std::exchange(state, nullptr);
        if (count > 0)
            last->drop(std::exchange(count, 0));
    }

    static thread_local constinit spare_references of_this_thread;

    binding_state* state = nullptr;
    std::size_t count = 0;
    bool is_closed = false;
};

thread_local constinit binding_state::spare_references
    binding_state::spare_references::of_this_thread;

void binding_state::drop(std::size_t references) noexcept
{
    if (references_.fetch_sub(references, std::memory_order_acq_rel) == references)
        delete this;
}

// Neither is inlined, so that the thread's address is not remembered across a fiber's move.
BOOST_NOINLINE void intrusive_ptr_add_ref(binding_state* state) noexcept
{
    auto& spare = binding_state::spare_references::of_this_thread;
    if (spare.state == state && spare.count > 0)
        --spare.count;
    else
        spare.refill_and_take(*state);
}

BOOST_NOINLINE void intrusive_ptr_release(binding_state* state) noexcept
{
    auto& spare = binding_state::spare_references::of_this_thread;
    if (spare.state == state)
        ++spare.count;
    else
        state->drop(1);
}

context binding_state::values() const noexcept
{
    const std::lock_guard guard(lock_);
    return values_;
}

void binding_state::end() noexcept
{
    is_admitted_.store(false, std::memory_order_relaxed);
    context released; // after the lock, as it runs the user's destructors
    const std::lock_guard guard(lock_);
    std::swap(released, values_);
}

void scoped_binding::end() noexcept
{
    if (const binding_ptr ended = std::exchange(state_, nullptr))
        ended->end();
}

} // namespace spillway::detail
