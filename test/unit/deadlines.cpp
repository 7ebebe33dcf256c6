// SPDX-License-Identifier: BSL-1.0

// Deadlines of calls and of requests.

#include "support/awaiting.hpp"

#include <spillway/context_slot.hpp>
#include <spillway/future.hpp>
#include <spillway/schedule.hpp>
#include <spillway/with.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <future>

BOOST_AUTO_TEST_SUITE(deadlines)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace support;
using spillway::deadline, spillway::duration, spillway::pool, spillway::time_left, spillway::with;

constexpr auto soon = 20ms; // for what is sure to be stuck by then, however slow the machine is

bool has_deadline()
{
    return time_left().has_value();
}

asio::awaitable<std::string> ending_of_coroutine(asio::awaitable<void> body)
{
    std::exception_ptr error;
    try {
        co_await std::move(body);
    } catch (...) {
        error = std::current_exception();
    }
    co_return name_of(error);
}

// A task must start before its deadline to be stopped by it, so the limit grows until one does.
template <class Attempt>
void with_time_to_start(Attempt has_started)
{
    duration limit = soon;
    while (!has_started(limit))
        BOOST_REQUIRE((limit *= 4) < patience);
}

BOOST_AUTO_TEST_CASE(an_inner_deadline_can_only_tighten_the_outer)
{
    BOOST_TEST(!has_deadline());
    with(deadline(1h), [] {
        BOOST_TEST((*time_left() > 59min && *time_left() <= 1h));
        BOOST_TEST((with(deadline(2h), time_left) <= 1h));
        BOOST_TEST((with(deadline(duration::max()), time_left) <= 1h));
        BOOST_TEST((with(deadline(1min), time_left) <= 1min));
        BOOST_TEST(!with(spillway::no_deadline, has_deadline));
        BOOST_TEST((with({deadline(2h), spillway::no_deadline}, time_left) > 1h));
        BOOST_TEST((*time_left() > 59min));
    });
    BOOST_TEST(!has_deadline());
}

BOOST_AUTO_TEST_CASE(a_deadline_is_a_duration_or_a_time_of_any_clock)
{
    using std::chrono::steady_clock, std::chrono::system_clock;
    const auto left = [](auto limit) { return with(deadline(limit), time_left); };
    for (const auto each :
         {left(1h), left(steady_clock::now() + 1h), left(system_clock::now() + 1h)})
        BOOST_TEST((each > 59min && each < 61min));
    for (const auto each :
         {left(0s), left(-1h), left(duration::min()), left(steady_clock::time_point::min()),
          left(system_clock::time_point::min())})
        BOOST_TEST((each == 0s));
    for (const auto each :
         {left(duration::max()), left(std::chrono::hours::max()),
          left(steady_clock::time_point::max()), left(system_clock::time_point::max())})
        BOOST_TEST(!each.has_value());
}

BOOST_AUTO_TEST_CASE(with_rejects_the_options_of_one_call)
{
    const auto message = [](const spillway::call_options& given) {
        return result_of([&] { with(given, [] {}); });
    };
    BOOST_TEST(message(spillway::reject).find("(reject) belongs to one call") != std::string::npos);
    BOOST_TEST(message({deadline(1s), spillway::expire_after(1s)}).find("expire_after") !=
               std::string::npos);
    BOOST_TEST(message(spillway::leave_running).find("leave_running") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(only_calls_that_somebody_waits_for_inherit_it)
{
    transcript log;
    spillway::context_slot<int> request;
    pool first(1), second(1);
    const auto note = [&](const char* name) {
        return [&, name] {
            log.add(name + std::string(has_deadline() ? "+" : "-") +
                    std::to_string(*request.get()));
        };
    };
    request.with(7, [&] {
        with(deadline(1h), [&] {
            first.submit([&] { second.submit(note("submit")).get(); }).get();
            first.async_submit(note("async"), asio::use_future).get();
            BOOST_TEST(first.try_post(note("post")));
            BOOST_TEST(first.try_post(spillway::reject, note("options")));
            BOOST_TEST(first.try_post(deadline(2h), note("own")));
            first.async_submit(note("detached"), asio::detached);
            first.submit(spillway::no_deadline, note("cleanup")).get();
            spillway::schedule_after(first, 0s, note("scheduled"));
        });
    });
    BOOST_TEST(log.await(8) ==
               "submit+7 async+7 post-7 options-7 own+7 detached-7 cleanup-7 scheduled-7");
}

BOOST_AUTO_TEST_CASE(under_a_deadline_that_has_passed_calls_are_refused_without_running)
{
    transcript log, refusals;
    pool db({.core_threads = 1,
             .queue = spillway::unbounded(),
             .on_refusal = [&](boost::system::error_code why) { refusals.add(name_of(why)); }});
    with(deadline(0s), [&] {
        BOOST_TEST(ending_of(db.submit(log.task("submitted"))) == "late");
        db.async_offer(log.task("offered"), log.handler());
        db.async_spawn(sleep_for(0s), log.handler());
        BOOST_TEST(result_of([&] { db.async_acquire_permit(asio::use_future).get(); }) != "ok");
        BOOST_TEST(log.await(2) == "late late");
        BOOST_TEST(db.try_post(log.task("audit")));
    });
    auto function = [kept = std::make_unique<int>(1)] { return kept != nullptr; };
    const bool is_taken = db.try_post(deadline(0s), std::move(function));
    BOOST_TEST(!is_taken);
    BOOST_TEST(function()); // NOLINT(bugprone-use-after-move): a refusal leaves it intact
    db.join();
    BOOST_TEST(log.await() == "late late audit");
    BOOST_TEST(refusals.await() == "late late late late late");
    BOOST_TEST(db.stats().expired == 5U);
    check_accounts(db);
}

BOOST_AUTO_TEST_CASE(a_queued_task_expires_at_its_deadline_and_frees_its_place)
{
    transcript log;
    pool db(one_thread(spillway::bounded(2, spillway::wait_for_room)));
    const gate held;
    occupy(db, held);
    const auto began = std::chrono::steady_clock::now();
    auto queued = db.submit(deadline(soon), log.task("queued"));
    static_cast<void>(db.try_post(deadline(soon), log.task("posted")));
    db.async_offer(deadline(soon), log.task("waiting"), log.handler());
    BOOST_TEST(ending_of(queued) == "late");
    BOOST_TEST((std::chrono::steady_clock::now() - began >= soon));
    BOOST_TEST(log.await(1) == "late");
    BOOST_TEST(eventually([&] { return db.stats().expired == 3; }));
    BOOST_TEST(db.stats().queued + db.stats().waiting == 0U);
    BOOST_TEST(ending_of(db.submit({deadline(1h), spillway::expire_after(1ms)}, [] {})) ==
               "expired");
}

BOOST_AUTO_TEST_CASE(the_expiry_of_a_future_that_nobody_reads_is_reported_in_its_context)
{
    transcript errors;
    spillway::context_slot<std::string> request;
    pool db({.core_threads = 1, .queue = spillway::unbounded(), .on_error = [&](const auto& error) {
                 errors.add(*request.get() + ':' + name_of(error));
             }});
    const gate held;
    occupy(db, held);
    request.with("read", [&] { BOOST_TEST(ending_of(db.submit(deadline(1ms), [] {})) == "late"); });
    request.with("unread", [&] { db.submit(deadline(1ms), [] {}); });
    BOOST_TEST(errors.await(1) == "unread:late");
}

BOOST_AUTO_TEST_CASE(a_running_task_is_asked_to_stop_and_its_result_counts)
{
    pool db(1);
    with_time_to_start([&](duration limit) {
        auto result =
            db.submit({deadline(limit), spillway::expire_after(limit / 2)}, wait_for_stop);
        return ending_of(result) == "ok";
    });
    with_time_to_start([&](duration limit) {
        const auto stopped = std::make_shared<std::atomic<bool>>();
        static_cast<void>(db.try_post(deadline(limit), [stopped](const std::stop_token& stop) {
            wait_for_stop(stop);
            *stopped = true;
        }));
        db.wait_idle();
        return stopped->load();
    });
    BOOST_TEST(db.stats().overran == 2U);
}

BOOST_AUTO_TEST_CASE(a_stop_callback_that_blocks_holds_up_nothing_else)
{
    transcript log;
    asio::cancellation_signal first, second;
    pool db(2);
    const gate started, in_callback;
    started.open();
    const auto query = [&](const std::stop_token& stop) {
        const std::stop_callback cancel(stop, in_callback.task());
        started.task()();
        wait_for_stop(stop);
    };
    db.async_submit(query, log.handler(first));
    db.async_submit(query, log.handler(second));
    BOOST_REQUIRE(started.await(2));
    first.emit(asio::cancellation_type::terminal);
    second.emit(asio::cancellation_type::terminal);
    BOOST_TEST(in_callback.await(2));
    BOOST_TEST(ending_of(db.submit(deadline(1ms), [] {})) == "late");
    in_callback.open();
    BOOST_TEST(log.await(2) == "ok ok");
}

BOOST_AUTO_TEST_CASE(leave_running_frees_the_awaiter_and_the_task_stays_counted)
{
    transcript log;
    error_log errors;
    asio::cancellation_signal signal;
    pool db({.core_threads = 2,
             .queue = spillway::synchronous(spillway::reject),
             .on_error = errors.handler()});
    const gate held;
    db.async_submit(
        spillway::leave_running,
        [wait = held.task()] {
            wait();
            throw std::runtime_error("afterwards");
        },
        log.handler(signal));
    auto result = db.submit(spillway::leave_running, [wait = held.task()] {
        wait();
        return std::string(100, 'x');
    });
    BOOST_REQUIRE(held.await(2));
    signal.emit(asio::cancellation_type::terminal);
    BOOST_TEST(!result.cancel());
    BOOST_TEST(log.await(1) == "aborted");
    BOOST_TEST(ending_of(result) == "aborted");
    BOOST_TEST(db.stats().active == 2U);
    BOOST_TEST(!db.try_post([] {}));
    held.open();
    db.join();
    BOOST_TEST(log.await() == "aborted");
    BOOST_TEST(errors.messages() == std::vector<std::string>{"afterwards"});
    BOOST_TEST((db.stats().completed == 1 && db.stats().failed == 1));
}

BOOST_AUTO_TEST_CASE(leave_running_frees_the_awaiter_at_the_deadline)
{
    pool db(1);
    with_time_to_start([&](duration limit) {
        const gate held;
        BOOST_TEST(ending_of(db.submit({spillway::leave_running, deadline(limit)}, held.task())) ==
                   "late");
        held.open();
        db.wait_idle();
        return db.stats().overran == 1;
    });
    BOOST_TEST(db.submit({spillway::leave_running, deadline(1h)}, [] { return 3; }).get() == 3);
}

BOOST_AUTO_TEST_CASE(a_coroutine_that_is_left_running_keeps_its_permit)
{
    transcript log;
    asio::cancellation_signal signal;
    pool db(1);
    const gate held;
    const auto stubborn = [&]() -> asio::awaitable<void> {
        held.task()();
        co_return;
    };
    db.async_spawn(spillway::leave_running, stubborn, log.handler(signal));
    BOOST_REQUIRE(held.await(1));
    signal.emit(asio::cancellation_type::terminal);
    BOOST_TEST(log.await(1) == "aborted");
    BOOST_TEST(db.stats().permits_held == 1U);
    held.open();
    db.join();
    BOOST_TEST(db.stats().permits_held == 0U);
    BOOST_TEST(log.await() == "aborted");
}

BOOST_AUTO_TEST_CASE(an_awaitable_body_is_cancelled_and_its_own_errors_arrive_at_once)
{
    run_here([]() -> asio::awaitable<void> {
        const auto ending = [](duration limit, auto body) {
            return ending_of_coroutine(with(deadline(limit), std::move(body)));
        };
        const auto broken = []() -> asio::awaitable<void> {
            co_await sleep_for(0s);
            throw std::runtime_error("broken");
        };
        const auto answer = []() -> asio::awaitable<std::unique_ptr<bool>> {
            co_await sleep_for(0s);
            co_return std::make_unique<bool>(has_deadline());
        };
        std::string endings = co_await ending(soon, sleep_for(1h));
        endings += ' ' + co_await ending(1h, broken);
        endings += ' ' + co_await ending(0s, broken);
        endings += ' ' + co_await ending(1h, with(deadline(soon), sleep_for(1h)));
        endings += ' ' + co_await ending(soon, with(deadline(1h), sleep_for(1h)));
        BOOST_TEST(endings == "late broken late late late");
        const auto had_deadline = co_await with(deadline(1h), answer);
        BOOST_TEST((*had_deadline && !has_deadline()));
    });
}

BOOST_AUTO_TEST_CASE(what_a_stopped_task_throws_is_nested_in_the_deadlines_error)
{
    pool db(1);
    const auto query = [](const std::stop_token& stop) {
        wait_for_stop(stop);
        throw std::runtime_error("canceling statement");
    };
    with_time_to_start([&](duration limit) {
        asio::thread_pool io(1);
        auto done =
            asio::co_spawn(io, with(deadline(limit), db.async_submit(query, asio::use_awaitable)),
                           asio::use_future);
        io.join();
        try {
            done.get();
        } catch (const spillway::refused& error) {
            BOOST_TEST(name_of(error.code()) == "late");
            return result_of([&] { std::rethrow_if_nested(error); }) == "canceling statement";
        }
        return false;
    });
}

BOOST_AUTO_TEST_CASE(a_body_need_not_suspend)
{
    pool io(1);
    const auto cached = []() -> asio::awaitable<int> { co_return 7; };
    for (int i = 0; i < 10; ++i)
        BOOST_TEST(asio::co_spawn(io, with(deadline(1h), cached), asio::use_future).get() == 7);
}

BOOST_AUTO_TEST_CASE(a_stackful_coroutines_calls_have_its_deadline)
{
    pool db(1);
    asio::io_context io;
    bool has_inherited = false;
    asio::spawn(
        io,
        [&](const asio::yield_context& yield) {
            has_inherited =
                with(deadline(1h), [&] { return db.async_submit(has_deadline, yield); });
        },
        asio::detached);
    io.run();
    BOOST_TEST(has_inherited);
}

BOOST_AUTO_TEST_CASE(hooks_are_free_of_the_deadline_that_they_hear_of)
{
    transcript log;
    pool db({.core_threads = 1,
             .queue = spillway::unbounded(),
             .on_refusal = [&](const auto&) { db.submit(log.task("refusal")).get(); },
             .on_error = [&](const auto&) { db.submit(log.task("error")).get(); }});
    with(deadline(0s), [&] { db.submit([] {}); });
    BOOST_TEST(log.await(2) == "refusal error");
}

BOOST_AUTO_TEST_CASE(no_call_waits_for_room_past_its_deadline)
{
    pool db(one_thread(spillway::synchronous(spillway::wait_for_room)));
    const gate held;
    occupy(db, held);
    for (int i = 0; i < 300; ++i)
        BOOST_TEST(ending_of(db.submit(deadline(i * 100ns), [] {})) == "late");
    BOOST_TEST(eventually([&] { return db.stats().expired == 300; }));
}

BOOST_AUTO_TEST_CASE(the_awaiters_cancellation_reaches_the_body)
{
    transcript log;
    asio::cancellation_signal signal;
    asio::io_context io;
    asio::co_spawn(io, with(deadline(1h), sleep_for(1h)), log.handler(signal));
    io.poll();
    signal.emit(asio::cancellation_type::terminal);
    io.run();
    BOOST_TEST(log.await() == "aborted");
}

BOOST_AUTO_TEST_CASE(clean_up_work_outlasts_the_deadline)
{
    transcript log;
    pool db(one_thread(spillway::unbounded()), spillway::manual);
    const auto task = [&](const std::stop_token& stop) {
        db.advance(2s);
        log.add(stop.stop_requested() ? "stopped" : "call");
    };
    const auto outlast = [&]() -> asio::awaitable<void> {
        db.advance(2s);
        for (int i = 0; i < 4; ++i) // a cancellation would arrive meanwhile
            co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
        log.add("coroutine");
    };
    const auto body = [&](bool is_call) -> asio::awaitable<void> {
        if (is_call)
            co_await db.async_submit(spillway::no_deadline, task, asio::use_awaitable);
        else
            co_await with(spillway::no_deadline, outlast());
    };
    for (const bool is_call : {true, false}) {
        asio::co_spawn(db, with(deadline(1s), body(is_call)), asio::detached);
        db.run_until_idle();
    }
    BOOST_TEST(log.await() == "call coroutine");
}

BOOST_AUTO_TEST_CASE(a_spawned_coroutine_is_cancelled_at_its_deadline)
{
    pool sessions(2);
    BOOST_TEST(ending_of(sessions.async_spawn(deadline(soon), sleep_for(1h), asio::use_future)) ==
               "late");
    BOOST_TEST(sessions.join_for(patience));
}

BOOST_AUTO_TEST_CASE(bodies_are_cancelled_safely_on_several_threads_with_no_strand)
{
    using namespace asio::experimental::awaitable_operators;
    pool db(2), io(4);
    const auto busy = [&]() -> asio::awaitable<void> {
        try {
            for (;;)
                co_await (db.async_submit([](const std::stop_token&) {}, asio::use_awaitable) &&
                          sleep_for(20us));
        } catch (const asio::multiple_exceptions& both) { // also if the call is refused in advance
            std::rethrow_exception(both.first_exception());
        }
    };
    std::vector<std::future<void>> requests;
    requests.reserve(100);
    for (int i = 0; i < 100; ++i)
        requests.push_back(asio::co_spawn(io, with(deadline(i * 300us), busy), asio::use_future));
    for (auto& request : requests)
        BOOST_TEST(ending_of(request) == "late");
    BOOST_TEST(io.join_for(patience));
}

BOOST_AUTO_TEST_CASE(a_post_with_options_is_handed_back_as_any_other_is)
{
    transcript log;
    pool first(one_thread(spillway::unbounded())), second(1);
    const gate held;
    occupy(first, held);
    BOOST_TEST(first.try_post(deadline(1h), log.task("ran")));
    first.stop();
    std::vector<spillway::task> left = first.cancel();
    BOOST_REQUIRE(left.size() == 1U);
    BOOST_TEST(left[0].target<std::function<void()>>() != nullptr);
    BOOST_TEST(second.try_post(std::move(left[0])));
    BOOST_TEST(log.await(1) == "ran");
    BOOST_TEST(first.stats().abandoned == 1U);
}

BOOST_AUTO_TEST_CASE(a_post_with_options_meets_its_own_policy)
{
    transcript log;
    error_log errors;
    pool db({.core_threads = 1,
             .queue = spillway::synchronous(spillway::reject),
             .on_error = errors.handler()});
    pool spare(1);
    const gate held;
    occupy(db, held);
    const auto run_here = spillway::hand_to([](spillway::task refused, pool&) { refused(); });
    BOOST_TEST(!db.try_post(spillway::wait_for_room, log.task("waited")));
    BOOST_TEST(db.try_post(run_here, log.task("here")));
    BOOST_TEST(db.try_post(spillway::spill_to(spare.get_executor()), log.task("spilled")));
    BOOST_TEST(log.await(2) == "here spilled");
    BOOST_TEST(db.try_post(run_here, [] { throw std::runtime_error("broken"); }));
    BOOST_TEST(errors.count("broken") == 1U);
}

BOOST_AUTO_TEST_CASE(a_post_with_options_whose_copy_throws_leaves_nothing_behind)
{
    struct uncopyable
    {
        uncopyable() = default;
        uncopyable(const uncopyable&) { throw std::runtime_error("no copy"); }
        void operator()() const {}
    };
    const uncopyable function;
    pool db(1);
    BOOST_TEST(result_of([&] { static_cast<void>(db.try_post(deadline(1h), function)); }) ==
               "no copy");
    BOOST_TEST(db.join_for(patience));
    check_accounts(db);
}

BOOST_AUTO_TEST_SUITE_END()
