// SPDX-License-Identifier: BSL-1.0
// The refusals that wait to be delivered to callbacks with no executor.

#include "support/awaiting.hpp"

#include <atomic>
#include <latch>

BOOST_AUTO_TEST_SUITE(refusal_backlog)

using callback = std::function<void(std::exception_ptr)>;

/// A pool that refuses every call.
struct closed_pool : spillway::pool
{
    explicit closed_pool(std::size_t max_waiting)
        : pool({.queue = spillway::unbounded(), .max_waiting = max_waiting})
    {
        close();
    }

    void call(std::function<void()> on_refusal)
    {
        async_submit([] {}, callback([then = std::move(on_refusal)](const auto&) { then(); }));
    }
};

BOOST_AUTO_TEST_CASE(a_caller_is_held_back_at_max_waiting)
{
    for (const std::size_t max_waiting : {0U, 5U}) {
        const std::size_t limit = std::max<std::size_t>(max_waiting, 1);
        std::size_t most = 0, heard = 0;
        closed_pool db(max_waiting);
        const support::gate held;
        db.call(held.task());
        BOOST_REQUIRE(held.await(1));
        const auto note = [&] { most = std::max(most, db.stats().pending_refusals), ++heard; };
        for (std::size_t i = 0; i < limit; ++i)
            db.call(note);
        BOOST_TEST(db.stats().pending_refusals == limit);
        held.open();
        for (int i = 0; i < 2000; ++i)
            db.call(note);
        db.join();
        BOOST_TEST(most <= limit);
        BOOST_TEST(heard == limit + 2000);
        BOOST_TEST(db.stats().pending_refusals == 0U);
    }
}

BOOST_AUTO_TEST_CASE(callbacks_may_call_their_own_pool_and_each_others)
{
    std::latch both_deliver(2), heard(40);
    closed_pool a(1), b(1);
    const auto burst = [&] {
        both_deliver.arrive_and_wait();
        for (int i = 0; i < 10; ++i) {
            a.call([&] { heard.count_down(); });
            b.call([&] { heard.count_down(); });
        }
    };
    a.call(burst);
    b.call(burst);
    heard.wait();
}

BOOST_AUTO_TEST_CASE(a_caller_that_holds_a_lock_which_the_callbacks_need_gets_through)
{
    std::mutex mutex;
    int heard = 0;
    closed_pool db(1);
    {
        const std::lock_guard lock(mutex);
        for (int i = 0; i < 100; ++i) {
            db.call([&] {
                const std::lock_guard same(mutex);
                ++heard;
            });
        }
    }
    db.join();
    BOOST_TEST(heard == 100);
}

BOOST_AUTO_TEST_SUITE_END()
