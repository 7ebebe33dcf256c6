// SPDX-License-Identifier: BSL-1.0

// What one pool or one producer does must hold up no other.

#include "support/scenarios.hpp"

#include <spillway/async.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include <future>
#include <list>

BOOST_AUTO_TEST_SUITE(isolation)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

bool arrives(const std::future<void>& result)
{
    return result.wait_for(patience) == std::future_status::ready;
}

bool serves_a_timer(pool& target)
{
    asio::steady_timer timer(static_cast<asio::io_context&>(target), 1ms);
    return arrives(timer.async_wait(asio::use_future));
}

// Each of these needs a thread other than the pool's workers.
void check_that_other_pools_keep_time()
{
    pool stuck({.core_threads = 1, .max_threads = 2, .queue = bounded(8, reject)});
    const gate held;
    asio::post(stuck, held.task());
    BOOST_REQUIRE(held.await(1));
    auto late = stuck.submit(expire_after(1ms), nothing);
    BOOST_TEST(reaches(stuck, &pool_stats::expired, 1));
    BOOST_TEST(serves_a_timer(stuck));

    pool threadless(one_thread(unbounded()));
    BOOST_TEST(serves_a_timer(threadless));
}

BOOST_AUTO_TEST_CASE(a_slow_destructor_of_an_expired_task_delays_no_other_pool)
{
    pool slow(one_thread(bounded(8, reject)));
    const gate worker, destructor;
    asio::post(slow, worker.task());
    BOOST_REQUIRE(worker.await(1));
    // If the task expires before `submit` returns, this thread may be the one to destroy it.
    const auto wait_elsewhere = [wait = destructor.task(), here = std::this_thread::get_id()] {
        if (std::this_thread::get_id() != here)
            wait();
    };
    auto late = slow.submit(expire_after(20ms), [owned = on_destruction(wait_elsewhere)] {});
    BOOST_REQUIRE(reaches(slow, &pool_stats::expired, 1));
    check_that_other_pools_keep_time();
}

BOOST_AUTO_TEST_CASE(a_slow_thread_factory_delays_no_other_pool)
{
    std::optional<pool> slow;
    const gate factory;
    slow.emplace(options{.core_threads = 1,
                         .queue = unbounded(),
                         .make_thread = failing_when([wait = factory.task()] {
                             wait();
                             return false;
                         })});
    asio::post(static_cast<asio::io_context&>(*slow), nothing); // only the watchdog sees this
    BOOST_REQUIRE(factory.await(1));
    check_that_other_pools_keep_time();
}

/// A task that calls `*on_transfer` whenever its producer copies or moves it.
struct slow_to_transfer
{
    static inline thread_local const std::function<void()>* on_transfer = nullptr;

    explicit slow_to_transfer(std::atomic<int>& runs) : runs(&runs) {}
    slow_to_transfer(const slow_to_transfer& other) noexcept : runs(other.runs)
    {
        if (on_transfer)
            (*on_transfer)();
    }
    void operator()() const { ++*runs; }

    std::atomic<int>* runs;
};

using offer = void (*)(pool&, const slow_to_transfer&);

// Holds producers in that copy or move of their tasks. Returns false if there are not so many.
bool check_beside_held_producers(pool& target, offer give, int transfer, int producers)
{
    std::atomic<int> runs = 0, held = 0, returned = 0;
    {
        std::list<std::jthread> threads;
        const gate slow;
        for (int i = 1; i <= producers; ++i) {
            threads.emplace_back([&, wait = slow.task()] {
                int count = 0;
                const std::function<void()> hold = [&] {
                    if (++count == transfer) {
                        ++held;
                        wait();
                    }
                };
                slow_to_transfer::on_transfer = &hold;
                give(target, slow_to_transfer(runs));
                slow_to_transfer::on_transfer = nullptr;
                ++returned;
            });
            BOOST_REQUIRE(eventually([&] { return held + returned == i; }));
        }
        BOOST_REQUIRE(arrives(asio::post(target, asio::use_future)));
        BOOST_REQUIRE(serves_a_timer(target));
    }
    BOOST_REQUIRE(eventually([&] { return runs == producers; }));
    return held > 0;
}

BOOST_AUTO_TEST_CASE(a_slow_copy_or_move_of_a_task_holds_up_no_task_or_timer)
{
    const std::initializer_list<std::pair<const char*, offer>> ways = {
        {"post", [](pool& to, const slow_to_transfer& task) { asio::post(to, task); }},
        {"try_post", [](pool& to, const slow_to_transfer& task) { (void)to.try_post(task); }},
        {"submit", [](pool& to, const slow_to_transfer& task) { to.submit(task); }},
        {"async_submit",
         [](pool& to, const slow_to_transfer& task) { to.async_submit(task, asio::detached); }}};
    for (const auto& [name, give] : ways) {
        for (const std::size_t threads : {1, 3}) {
            BOOST_TEST_INFO_SCOPE(std::string(name) + " on " + std::to_string(threads));
            int transfer = 1;
            for (bool was_held = true; was_held; ++transfer) {
                pool running(threads), lazy({.core_threads = threads, .queue = unbounded()});
                was_held = check_beside_held_producers(running, give, transfer, 4);
                check_beside_held_producers(lazy, give, transfer, 1);
            }
            BOOST_TEST(transfer > 2);
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
