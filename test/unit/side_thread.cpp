// SPDX-License-Identifier: BSL-1.0
// The thread that delivers refusals and fires calls' timers: at the limit on threads, and in a
// fork.

#include "support/awaiting.hpp"

#include <spillway/context_slot.hpp>
#include <spillway/future.hpp>
#include <spillway/propagator.hpp>

#include <boost/asio/spawn.hpp>

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <future>

BOOST_AUTO_TEST_SUITE(the_side_thread)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using spillway::pool, spillway::unbounded;

void refuse(pool& closed, std::function<void()> then)
{
    closed.async_submit([] {}, std::function<void(std::exception_ptr)>(
                                   [then = std::move(then)](const auto&) { then(); }));
}

std::thread::id deliverer_of(pool& closed)
{
    const auto heard = std::make_shared<std::promise<std::thread::id>>();
    refuse(closed, [heard] { heard->set_value(std::this_thread::get_id()); });
    return heard->get_future().get();
}

/// What `cancel_after` makes, on every Boost.
asio::steady_timer timer_of(pool& target, spillway::duration time)
{
    return {spillway::detail::initiation(target).get_executor(), time};
}

/// While it lives, no thread can start, as there is no room for its stack. Root has no other limit.
class thread_limit
{
public:
    thread_limit()
    {
        pthread_getattr_default_np(&usual_);
        pthread_attr_t huge;
        pthread_attr_init(&huge);
        pthread_attr_setstacksize(&huge, SIZE_MAX / 4 + 1);
        pthread_setattr_default_np(&huge);
        pthread_attr_destroy(&huge);
        BOOST_CHECK_THROW(std::thread([] {}).join(), std::system_error);
    }
    thread_limit(const thread_limit&) = delete;
    thread_limit& operator=(const thread_limit&) = delete;
    ~thread_limit()
    {
        pthread_setattr_default_np(&usual_);
        pthread_attr_destroy(&usual_);
    }

private:
    pthread_attr_t usual_{};
};

BOOST_AUTO_TEST_CASE(at_the_limit_refusals_come_outside_the_call_and_within_the_backlog)
{
    std::size_t most = 0, heard = 0, inside = 0;
    pool db({.queue = unbounded(), .max_waiting = 5});
    db.close();
    const thread_limit limit;
    const auto caller = std::this_thread::get_id();
    for (int i = 0; i < 2000; ++i) {
        refuse(db, [&] {
            most = std::max(most, db.stats().pending_refusals);
            inside += std::this_thread::get_id() == caller ? 1 : 0;
            ++heard;
        });
    }
    db.join();
    BOOST_TEST(heard == 2000U);
    BOOST_TEST(inside == 0U);
    BOOST_TEST(most <= 5U);
}

BOOST_AUTO_TEST_CASE(at_the_limit_an_endless_chain_of_refusals_does_not_hold_up_an_expiry)
{
    std::atomic<bool> has_expired = false;
    std::function<void()> again;
    support::transcript log;
    pool db({.queue = unbounded()}, spillway::held);
    const thread_limit limit;
    db.async_submit(spillway::expire_after(20ms), [] {}, [&](const auto&) { has_expired = true; });
    db.close();
    again = [&] { has_expired ? log.add("ended") : refuse(db, again); };
    refuse(db, again);
    BOOST_TEST(log.await(1) == "ended");
}

BOOST_AUTO_TEST_CASE(it_starts_once_the_limit_has_gone)
{
    pool db({.queue = unbounded()});
    db.close();
    std::optional<thread_limit> limit(std::in_place);
    const std::thread::id stand_in = deliverer_of(db);
    limit.reset();
    BOOST_TEST(support::eventually([&] { return deliverer_of(db) != stand_in; }));
}

BOOST_AUTO_TEST_CASE(at_the_limit_timers_fire_and_outlive_the_pool_and_the_destructor_delivers)
{
    support::transcript log;
    const auto note = [&](boost::system::error_code error) { log.add(support::name_of(error)); };
    std::optional<pool> db(std::in_place, 1);
    db->close();
    const thread_limit limit;
    asio::steady_timer timer = timer_of(*db, 1ms);
    timer.async_wait(note);
    BOOST_TEST(log.await(1) == "ok");
    timer.expires_after(1h);
    timer.async_wait(note);
    int heard = 0;
    for (int i = 0; i < 200; ++i)
        refuse(*db, [&] { ++heard; });
    db.reset();
    BOOST_TEST(heard == 200);
    timer.cancel();
    BOOST_TEST(log.await(2) == "ok aborted");
}

BOOST_AUTO_TEST_CASE(at_the_limit_a_callback_may_destroy_the_pool)
{
    support::transcript log;
    auto db = std::make_unique<pool>(1);
    db->close();
    const thread_limit limit;
    const support::gate called;
    refuse(*db, [&, wait = called.task()] {
        wait();
        db.reset();
        log.add("destroyed");
    });
    refuse(*db, log.task("heard"));
    called.open();
    BOOST_TEST(log.await(2) == "destroyed heard");
}

BOOST_AUTO_TEST_CASE(it_has_the_creators_traits_and_takes_no_signal)
{
    int niceness = 0, rounding = 0;
    sigset_t blocked{};
    pool db({.queue = unbounded()});
    db.close();
    std::thread([&] {
#ifdef __linux__ // elsewhere it is the whole process's
        setpriority(PRIO_PROCESS, 0, 19);
#endif
        std::fesetround(FE_UPWARD);
        refuse(db, [&] {
            niceness = getpriority(PRIO_PROCESS, 0);
            rounding = std::fegetround();
            pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
        });
    }).join();
    db.join();
    BOOST_TEST(niceness == getpriority(PRIO_PROCESS, 0));
    BOOST_TEST(rounding == std::fegetround());
#ifndef SPILLWAY_PORTABLE
    BOOST_TEST(sigismember(&blocked, SIGTERM) == 1);
#endif
}

// ThreadSanitizer ends a forked child that starts a thread.
#ifndef BOOST_USE_TSAN

/// Whether `body` returns true in a forked child. `notified` is told of the fork.
bool holds_in_child(const std::function<bool()>& body, pool* notified = nullptr)
{
    if (notified)
        notified->notify_fork(pool::fork_prepare);
    const pid_t child = fork();
    if (child == 0) {
        std::signal(SIGALRM, SIG_DFL);
        alarm(support::patience.count());
    }
    if (notified)
        notified->notify_fork(child == 0 ? pool::fork_child : pool::fork_parent);
    if (child == 0)
        _exit([&]() noexcept { return body() ? 0 : 1; }());
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
}

BOOST_AUTO_TEST_CASE(a_child_uses_and_destroys_a_pool_that_was_held_or_stopped)
{
    for (const bool is_stopped : {false, true}) {
        for (const bool notifies : {false, true}) {
            auto db =
                is_stopped ? std::make_unique<pool>(1) : std::make_unique<pool>(1, spillway::held);
            db->close();
            deliverer_of(*db);
            if (is_stopped)
                db->join();
            const auto use = [&] {
                const bool is_aside = deliverer_of(*db) != std::this_thread::get_id();
                db.reset();
                return is_aside;
            };
            BOOST_TEST(
                holds_in_child([&] { return db.reset(), true; }, notifies ? db.get() : nullptr));
            BOOST_TEST(holds_in_child(use, notifies ? db.get() : nullptr));
            BOOST_TEST(use());
        }
    }
}

BOOST_AUTO_TEST_CASE(refusals_and_timers_that_are_pending_at_a_fork_are_not_lost)
{
    for (const bool is_stuck : {false, true}) {
        std::atomic<int> heard = 0;
        support::transcript log;
        pool db(1, spillway::held);
        db.close();
        asio::steady_timer timer = timer_of(db, 1h);
        timer.async_wait([&](boost::system::error_code) { log.add("cancelled"); });
        const support::gate stuck;
        if (is_stuck) {
            refuse(db, stuck.task());
            BOOST_REQUIRE(stuck.await(1));
        }
        for (int i = 0; i < 100; ++i)
            refuse(db, [&] { ++heard; });
        const auto finish = [&] {
            db.run();
            timer.cancel();
            return heard == 100 && log.await(1) == "cancelled";
        };
        BOOST_TEST(holds_in_child(finish, &db));
        stuck.open();
        BOOST_TEST(finish());
    }
}

// AddressSanitizer's allocator may itself be locked at such a fork.
#ifndef BOOST_USE_ASAN

thread_local int carried = 0;

spillway::propagation<int> carrying()
{
    return {[] { return carried; }, [](int value) { carried = value; }, [] { carried = 0; }};
}

BOOST_AUTO_TEST_CASE(a_childs_own_pool_works_whatever_the_parents_threads_were_doing)
{
    const spillway::propagator existing(carrying());
    const spillway::context_slot<int> slot;
    const auto on_fiber = [](const std::function<void()>& function) {
        asio::io_context io;
        asio::spawn(io, [&](const asio::yield_context&) { function(); }, asio::detached);
        io.run();
    };
    const auto repeat = [](const std::function<void()>& step) {
        return std::jthread([step](const std::stop_token& stop) {
            while (!stop.stop_requested())
                step();
        });
    };
    const auto use_context = [&] {
        for (int i = 0; i < 100; ++i)
            slot.with(i, [] { return spillway::context::current(); });
    };
    const auto use_pool = [&] {
        const spillway::propagator another(carrying());
        on_fiber(use_context);
        carried = 7;
        return pool(1).submit([] { return carried; }).get() == 7;
    };
    BOOST_REQUIRE(use_pool());

    const std::jthread busy[] = {repeat([] { const spillway::propagator brief(carrying()); }),
                                 repeat([&] { on_fiber(use_context); }),
                                 repeat([] { const pool brief(1, spillway::held); })};
    for (int i = 0; i < 100; ++i)
        BOOST_REQUIRE(holds_in_child(use_pool));
}

#endif
#endif

BOOST_AUTO_TEST_SUITE_END()
