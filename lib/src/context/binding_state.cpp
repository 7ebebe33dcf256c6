// SPDX-License-Identifier: BSL-1.0

#include "context/binding_state.hpp"

#include <mutex>

namespace spillway::detail {
namespace {

// It owns its references and points to no stack, so a fiber may leave the thread at any time.
struct spare_binding_references
{
    binding_state* state = nullptr;
    std::size_t count = 0;
};

thread_local constinit spare_binding_references spare_bindings;

} // namespace

binding_state::reserve::reserve(binding_state& state) noexcept
    : is_outermost_(spare_bindings.state != &state)
{
    if (is_outermost_)
        switch_reserve_to(&state);
}

binding_state::reserve::~reserve()
{
    if (is_outermost_)
        switch_reserve_to(nullptr);
}

// Not inlined, so that the thread's address is not remembered across a fiber's move.
BOOST_NOINLINE void binding_state::switch_reserve_to(binding_state* next) noexcept
{
    const auto [state, count] = std::exchange(spare_bindings, {next, 0});
    if (count > 0)
        state->drop(count);
}

void binding_state::drop(std::size_t references) noexcept
{
    if (references_.fetch_sub(references, std::memory_order_acq_rel) == references)
        delete this;
}

BOOST_NOINLINE void intrusive_ptr_add_ref(binding_state* state) noexcept
{
    constexpr std::size_t bulk = 64;
    if (spare_bindings.state != state) {
        state->references_.fetch_add(1, std::memory_order_relaxed);
    } else if (spare_bindings.count-- == 0) {
        state->references_.fetch_add(bulk, std::memory_order_relaxed);
        spare_bindings.count = bulk - 1;
    }
}

BOOST_NOINLINE void intrusive_ptr_release(binding_state* state) noexcept
{
    if (spare_bindings.state == state)
        ++spare_bindings.count;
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
