// SPDX-License-Identifier: BSL-1.0
//
// system/misuse.sh compiles this once for each mistake, and reads the error.

#include <spillway/spillway.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/spawn.hpp>

boost::asio::awaitable<int> coroutine();
boost::asio::awaitable<void, spillway::pool::executor_type> stoppable_coroutine(std::stop_token);
boost::asio::awaitable<void> takes_a_task(spillway::task);
boost::asio::awaitable<void> takes_a_task_and_a_pool(spillway::task, spillway::pool&);

/// Another library's coroutine type.
template <class Start>
struct foreign
{
    struct promise_type
    {
        Start initial_suspend();
    };
};
foreign<std::suspend_always> lazy_coroutine();
foreign<std::suspend_never> eager_coroutine();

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
#elif defined(TRY_POST_OF_A_COROUTINE)
    static_cast<void>(pool.try_post(lazy_coroutine));
#elif defined(SUBMIT_OF_A_COROUTINE)
    pool.submit([]() -> boost::asio::awaitable<void> { co_return; });
#elif defined(SUBMIT_OF_A_COROUTINE_WITH_OPTIONS)
    pool.submit(spillway::reject, stoppable_coroutine);
#elif defined(ASYNC_SUBMIT_OF_A_COROUTINE)
    pool.async_submit(spillway::bind_context(coroutine), boost::asio::detached);
#elif defined(ASYNC_OFFER_OF_AN_AWAITABLE)
    pool.async_offer(coroutine(), boost::asio::detached);
#elif defined(ASYNC_OFFER_OF_A_COROUTINE_WITH_OPTIONS)
    pool.async_offer(spillway::reject, coroutine, boost::asio::detached);
#elif defined(SCHEDULE_OF_A_COROUTINE)
    spillway::schedule_after(pool, std::chrono::seconds(1), coroutine);
#elif defined(HAND_TO_A_COROUTINE)
    spillway::hand_to(takes_a_task_and_a_pool);
#elif defined(RETRY_WITH_A_COROUTINE)
    spillway::retry({}, takes_a_task);
#else // these are no mistakes
    pool.submit(eager_coroutine);
    spillway::schedule_after(pool, std::chrono::seconds(1), [] { return 1; });
#endif
}
