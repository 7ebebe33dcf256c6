// SPDX-License-Identifier: BSL-1.0

#include "base/platform/system.hpp"
#include "base/thread_state.hpp"

#include <spillway/detail/call_stack.hpp>

// Weak, since a program may use AddressSanitizer although this library was built without it.
extern "C" {
[[gnu::weak]] BOOST_SYMBOL_VISIBLE void* __asan_get_current_fake_stack();
[[gnu::weak]] BOOST_SYMBOL_VISIBLE void* __asan_addr_is_in_fake_stack(void*, void*, void**, void**);
}

namespace spillway::detail {
namespace {

// The sanitizer moves local variables off the stack, to catch their use after a return.
const void* unsanitized_address(const void* object) noexcept
{
    if (!__asan_get_current_fake_stack)
        return object;
    const void* const real = __asan_addr_is_in_fake_stack(
        __asan_get_current_fake_stack(), const_cast<void*>(object), nullptr, nullptr);
    return real ? real : object;
}

} // namespace

bool is_local_to_thread(const void* object) noexcept
{
    return platform::is_on_thread_stack(unsanitized_address(object));
}

unsigned dispatch_depth() noexcept
{
    return this_thread.top ? this_thread.top->depth + 1 : 0;
}

} // namespace spillway::detail
