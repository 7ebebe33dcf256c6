// SPDX-License-Identifier: BSL-1.0
//
// system/misuse.sh compiles this once for each mistake, and reads the error.

#include <spillway/spillway.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/spawn.hpp>

void use([[maybe_unused]] spillway::pool& pool)
{
#if defined(NO_QUEUE)
    spillway::pool other({.name = "other", .core_threads = 2});
#elif defined(TRY_POST_OF_A_NUMBER)
    static_cast<void>(pool.try_post(42));
#elif defined(SUBMIT_WITH_A_PARAMETER)
    pool.submit([](int) {});
#elif defined(ASYNC_SUBMIT_OF_A_NUMBER)
    pool.async_submit(42, boost::asio::detached);
#elif defined(SPAWN_OF_A_PLAIN_FUNCTION)
    pool.async_spawn([] {}, boost::asio::detached);
#elif defined(BOUND_STACKFUL_BODY)
    boost::asio::spawn(pool, spillway::bind_context([](const boost::asio::yield_context&) {}),
                       boost::asio::detached);
#elif defined(BOUND_COROUTINE_FUNCTION)
    auto never_run = spillway::bind_context([]() -> boost::asio::awaitable<void> { co_return; })();
#elif defined(BOUND_AWAITABLE)
    spillway::bind_context(boost::asio::awaitable<void>());
#endif
}
