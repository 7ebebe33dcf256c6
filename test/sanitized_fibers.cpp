// SPDX-License-Identifier: BSL-1.0
//
// The sanitizers can follow a stackful coroutine only on Boost.Context's ucontext back end.
// Packaged builds of Boost leave out the one function that it needs, so it is supplied here.

#ifdef BOOST_USE_UCONTEXT
#include <boost/context/fiber.hpp>

namespace boost::context::detail {

fiber_activation_record*& fiber_activation_record::current() noexcept
{
    thread_local fiber_activation_record thread_stack;
    thread_local fiber_activation_record* running = &thread_stack;
    return running;
}

} // namespace boost::context::detail
#endif
