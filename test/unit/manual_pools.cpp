// SPDX-License-Identifier: BSL-1.0

// Pools with no threads, and their clock.

#include "support/awaiting.hpp"
#include "support/scenarios.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <filesystem>
#include <set>

BOOST_AUTO_TEST_SUITE(manual_pools)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

template <class Call>
bool would_block(Call call)
{
    return result_of(call).find("would block for ever") != std::string::npos;
}

BOOST_AUTO_TEST_CASE(tasks_run_one_at_a_step_on_the_caller_in_the_order_of_service)
{
    pool fake({.core_threads = 4, .queue = unbounded(), .prestart = true}, manual);
    std::string ran;
    const auto say = [&, caller = std::this_thread::get_id()](char word) {
        return [&, caller, word] { ran += std::this_thread::get_id() == caller ? word : '?'; };
    };
    asio::post(fake, [&] {
        ran += 'a';
        asio::post(fake, say('d'));
    });
    BOOST_TEST(fake.try_post(say('b')));
    fake.submit(priority::low, say('e'));
    asio::post(strand(fake), say('c'));
    fake.submit(priority::high, say('!'));

    BOOST_TEST(fake.stats().queued == 5U);
    BOOST_TEST(fake.step());
    BOOST_TEST(ran == "!");
    BOOST_TEST(fake.run_until_idle() == 5U);
    BOOST_TEST(!fake.step());
    BOOST_TEST(ran.substr(0, 3) == "!ab");
    BOOST_TEST(ran.back() == 'e');
    BOOST_TEST(fake.stats().threads_started == 0U);
    check_accounts(fake);
}

#ifdef __linux__
BOOST_AUTO_TEST_CASE(it_starts_no_thread_at_all)
{
    const auto threads = [] {
        std::set<std::filesystem::path> all;
        for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task"))
            all.insert(entry.path());
        return all;
    };
    const auto before = threads();
    pool fake({.max_threads = 8,
               .queue = bounded(10ms, retry({}, [](const task&) {}), 1),
               .growth = growth_order::adaptive},
              manual);
    std::string heard;
    fake.async_submit(deadline(1ms), nothing,
                      [&](const std::exception_ptr& error) { heard = name_of(error); });
    BOOST_TEST(fake.try_post(nothing));
    schedule_after(fake, 1s, nothing);
    fake.advance(2s);
    BOOST_TEST(heard == "");
    BOOST_TEST(fake.run_until_idle() == 2U);
    BOOST_TEST(heard == "late");
    BOOST_TEST(std::ranges::includes(before, threads()));
}
#endif

BOOST_AUTO_TEST_CASE(it_is_full_at_its_capacity_and_a_running_task_takes_no_place)
{
    pool fake({.core_threads = 2, .max_threads = 8, .queue = bounded(2, reject)}, manual);
    bool was_taken = false;
    BOOST_TEST(
        fake.try_post([&] { was_taken = fake.try_post(nothing) && !fake.try_post(nothing); }));
    BOOST_TEST(fake.try_post(nothing));
    BOOST_TEST(result_of([&] { fake.submit(nothing); }) == "full");
    BOOST_TEST(fake.submit(caller_runs, nothing).is_ready());
    fake.step();
    BOOST_TEST(was_taken);

    pool direct({.core_threads = 2, .queue = synchronous(reject)}, manual);
    BOOST_TEST((direct.try_post(nothing) && direct.try_post(nothing)));
    BOOST_TEST(!direct.try_post(nothing));
    BOOST_TEST(direct.run_until_idle() == 2U);
}

BOOST_AUTO_TEST_CASE(the_clock_is_shared_exact_and_runs_nothing)
{
    pool first(one_thread(unbounded()), manual), second(one_thread(unbounded()), manual);
    with(deadline(300ms), [&] {
        BOOST_TEST((time_left() == 300ms));
        auto left = second.submit([] { return time_left(); });
        first.advance(100ms);
        BOOST_TEST((time_left() == 200ms));
        BOOST_TEST(!left.is_ready());
        second.step();
        BOOST_TEST((left.get() == 200ms));

        auto late = second.submit(nothing);
        first.advance(200ms - 1ns);
        BOOST_TEST(!late.is_ready());
        first.advance(1ns);
        BOOST_TEST(ending_of(late) == "late");
    });
    BOOST_TEST((std::chrono::round<duration>(second.stats().queue_wait.sum) == 300ms));
    BOOST_CHECK_THROW(first.advance(-1ms), std::invalid_argument);
    BOOST_CHECK_THROW(first.advance(duration::max()), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(it_drives_each_limit_on_time_in_the_queue)
{
    pool fake({.queue = bounded(1s, reject, 3), .max_queue_time = 1min}, manual);
    auto own_limit = fake.submit(expire_after(10ms), nothing);
    auto shed = fake.submit(nothing);
    BOOST_TEST(fake.try_post([] { BOOST_ERROR("it had expired"); }));
    auto waiting = fake.async_submit(wait_for_room_up_to(5ms), nothing, asio::use_future);

    fake.advance(5ms);
    BOOST_TEST(fake.stats().rejected == 1U);
    fake.advance(5ms);
    BOOST_TEST(ending_of(own_limit) == "expired");
    fake.advance(1900ms);
    BOOST_TEST(!shed.is_ready());
    fake.advance(24h);
    BOOST_TEST(ending_of(shed) == "expired");
    BOOST_TEST(fake.run_until_idle() == 0U);
    BOOST_TEST(ending_of(waiting) == "full");
}

BOOST_AUTO_TEST_CASE(a_task_takes_time_by_advancing_the_clock)
{
    pool fake(one_thread(unbounded()), manual);
    auto stopped = fake.submit({deadline(50ms), label("query")}, [&](const std::stop_token& stop) {
        fake.advance(49ms);
        const bool was_early = stop.stop_requested();
        BOOST_TEST((fake.running().at(0).age == 49ms));
        fake.advance(1ms);
        return !was_early && stop.stop_requested();
    });
    fake.step();
    BOOST_TEST(stopped.get());
    BOOST_TEST((fake.stats().by_label.at(0).worker_time == 50ms));
    BOOST_TEST(fake.stats().timed_out == 1U);
}

BOOST_AUTO_TEST_CASE(a_coroutine_is_cancelled_at_its_deadline_and_asios_timers_stay_real)
{
    pool fake(one_thread(unbounded()), manual);
    std::string heard;
    const auto note = [&](const std::exception_ptr& error) { heard += name_of(error) + ' '; };
    asio::co_spawn(fake, with(deadline(1s), sleep_for(1h)), note);
    fake.async_spawn(deadline(2h), sleep_for(1h), note);
    fake.run_until_idle();

    fake.advance(1s);
    BOOST_TEST(heard == "");
    fake.run_until_idle();
    BOOST_TEST(heard == "late ");
    fake.advance(90min);
    fake.run_until_idle();
    BOOST_TEST(heard == "late ");
    fake.advance(30min);
    fake.run_until_idle();
    BOOST_TEST(heard == "late late ");

    asio::co_spawn(fake, sleep_for(1ms), note);
    BOOST_TEST(eventually([&] { return fake.run_until_idle(), heard == "late late ok "; }));
}

BOOST_AUTO_TEST_CASE(schedules_fall_due_by_the_clock)
{
    pool fake(one_thread(unbounded()), manual);
    std::string ran;
    schedule_after(fake, 15s, [&] { ran += 'o'; });
    const scheduled_task periodic = schedule_at_fixed_rate(fake, 10s, [&] { ran += 'p'; });
    for (int i = 0; i < 4; ++i) {
        fake.advance(5s);
        fake.run_until_idle();
        ran += '.';
    }
    BOOST_TEST(ran == ".p.o.p.");
    BOOST_TEST(would_block([&] { fake.join(); }));
    periodic.cancel();
    fake.join();
    BOOST_TEST(fake.stopped());
}

BOOST_AUTO_TEST_CASE(retries_pause_by_the_clock)
{
    bool has_given_up = false;
    const policy again =
        retry({.attempts = 3, .first_delay = 10ms}, [&](const task&) { has_given_up = true; });
    pool fake(one_thread(bounded(1, again)), manual);
    BOOST_TEST((fake.try_post(nothing) && fake.try_post(nothing)));
    fake.advance(69ms);
    BOOST_TEST(fake.stats().rejected == 3U);
    BOOST_TEST(!has_given_up);
    fake.advance(1ms);
    BOOST_TEST(has_given_up);
}

BOOST_AUTO_TEST_CASE(a_group_ends_at_its_deadline_and_can_be_waited_for_in_a_task)
{
    pool fake(one_thread(unbounded()), manual);
    task_group group(fake);
    with(deadline(1s), [&] { group.run(nothing); });
    BOOST_TEST(would_block([&] { group.wait(); }));
    fake.advance(1s);
    BOOST_TEST(result_of([&] { group.wait(); }) == "late");

    auto sum = fake.submit([&] {
        int total = 0;
        for_each(fake, std::vector{1, 2, 3}, [&](int item) { total += item; });
        return total + fake.submit([] { return 4; }).get();
    });
    fake.run_until_idle();
    BOOST_TEST(sum.get() == 10);
}

BOOST_AUTO_TEST_CASE(a_call_that_would_block_for_ever_throws_and_loses_nothing)
{
    error_log errors;
    pool fake({.queue = bounded(2, wait_for_room), .on_error = errors.handler()}, manual);
    auto result = fake.submit([] { return 7; });
    BOOST_TEST(would_block([&] { result.get(); }));
    BOOST_TEST((result.wait_for(1h) == std::future_status::timeout));
    BOOST_TEST(would_block([&] { for_each(fake, std::vector{1}, [](int) {}); }));
    BOOST_TEST(errors.count() == 0U);
    task_group(fake).run(nothing);
    BOOST_TEST(errors.count("would block for ever") == 1U);

    BOOST_TEST(fake.try_post(nothing));
    BOOST_TEST(would_block([&] { fake.submit(nothing); }));
    BOOST_TEST(result_of([&] { fake.submit(wait_for_room_up_to(1h), nothing); }) == "full");
    BOOST_TEST(would_block([&] { fake.attach(); }));
    BOOST_TEST(would_block([&] {
        asio::require(fake.get_executor(), asio::execution::blocking.always).execute(nothing);
    }));
    asio::post(fake, nothing);
    BOOST_TEST(fake.stats().over_bound == 1U);

    fake.pause();
    BOOST_TEST(!fake.step());
    BOOST_TEST(would_block([&] { fake.wait_idle(); }));
    fake.resume();
    fake.wait_idle();
    BOOST_TEST(result.get() == 7);
    check_accounts(fake);
}

BOOST_AUTO_TEST_CASE(it_ends_as_any_pool_does)
{
    int ran = 0;
    const auto count = [&] { ++ran; };
    {
        pool fake(one_thread(unbounded()), manual);
        BOOST_TEST(fake.try_post(count));
        BOOST_TEST(fake.drain(0s).not_run.size() == 1U);
        fake.restart();
        BOOST_TEST(fake.try_post(count));
        BOOST_TEST(fake.drain(1min).finished);
        BOOST_TEST(ran == 1);
        fake.restart();
        BOOST_TEST(fake.try_post(count));
    }
    BOOST_TEST(ran == 2);

    pool fake(one_thread(unbounded()), manual);
    {
        asio::io_context awaiter;
        fake.async_spawn(sleep_for(1h),
                         asio::bind_executor(awaiter, [](const std::exception_ptr&) {}));
        fake.run_until_idle();
    }
    BOOST_TEST(fake.stats().permits_held == 0U);
}

BOOST_AUTO_TEST_CASE(an_async_drain_moves_by_steps_and_by_the_clock)
{
    for (const bool is_inside : {false, true}) {
        for (const bool is_stuck : {false, true}) {
            std::optional<bool> finished;
            pool fake(one_thread(unbounded()), manual);
            const auto note = [&](const drain_report& report) { finished = report.finished; };
            fake.async_spawn(sleep_for(is_stuck ? 1h : 0h), asio::detached);
            if (is_inside)
                fake.async_drain(1s, asio::bind_executor(fake, note));
            else
                fake.async_drain(1s, note);
            if (is_stuck) {
                fake.run_until_idle();
                BOOST_TEST(!finished);
                fake.advance(1s);
            }
            BOOST_TEST(eventually([&] { return fake.run_until_idle(), finished.has_value(); }));
            BOOST_TEST((finished == !is_stuck));
        }
    }

    pool never_stepped(one_thread(unbounded()), manual);
    never_stepped.async_drain(1s, asio::bind_executor(never_stepped, [](const drain_report&) {}));
}

BOOST_AUTO_TEST_CASE(a_graceful_stop_runs_its_tasks_and_a_stopped_pool_still_tells_of_refusals)
{
    pool fake(one_thread(unbounded()), manual);
    auto result = fake.submit(nothing);
    graceful_stop stop({.pools = {fake}});
    stop.request();
    BOOST_TEST(stop.wait().finished());
    BOOST_TEST(ending_of(result) == "ok");

    std::string heard;
    fake.async_submit(nothing, [&](const std::exception_ptr& error) { heard = name_of(error); });
    BOOST_TEST(!fake.step());
    BOOST_TEST(heard == "closed");
}

BOOST_AUTO_TEST_CASE(one_thread_keeps_its_order_with_asios_queue)
{
    pool fake(one_thread(unbounded()), manual);
    std::string ran;
    for (const char name : {'a', 'b', 'c', 'd'}) {
        asio::post(fake, [&ran, name] { ran += name; });
        asio::post(static_cast<asio::io_context&>(fake), [&ran] { ran += '.'; });
    }
    BOOST_TEST(fake.run_until_idle() == 4U);
    BOOST_TEST(ran == "a.b.c.d.");
}

BOOST_AUTO_TEST_CASE(a_task_that_is_spilled_to_another_executor_can_be_waited_for)
{
    asio::thread_pool elsewhere(1);
    pool fake(one_thread(bounded(1, spill_to(elsewhere.get_executor()))), manual);
    fake.submit(nothing);
    BOOST_TEST(fake.submit([] { return 7; }).get() == 7);
}

BOOST_AUTO_TEST_CASE(a_real_pool_beside_it_keeps_real_time_and_may_wait_for_it)
{
    pool fake(one_thread(unbounded()), manual), real(one_thread(unbounded()));
    BOOST_CHECK_THROW(real.step(), std::logic_error);

    const gate blocked;
    asio::post(real, blocked.task());
    BOOST_TEST(ending_of(real.submit(deadline(1ms), nothing)) == "late");
    BOOST_TEST(ending_of(with(deadline(1ms), [&] { return real.submit(nothing); })) == "late");
    auto patient =
        real.submit(deadline(1h), [&] { return fake.submit([] { return time_left(); }).get(); });
    fake.advance(2h);
    blocked.open();

    BOOST_TEST(eventually([&] { return fake.step(); }));
    const duration left = patient.get().value_or(duration());
    BOOST_TEST((left > 59min && left < 1h));
}

BOOST_AUTO_TEST_CASE(a_step_gives_no_task_its_callers_context)
{
    const context_slot<int> request;
    pool fake(one_thread(unbounded()), manual);
    int seen = 0;
    const auto look = [&] { seen += request.get() ? 1 : 0; };
    asio::post(fake, look);
    asio::post(static_cast<asio::io_context&>(fake), look);
    request.with(7, [&] { fake.run_until_idle(); });
    BOOST_TEST(seen == 0);
    BOOST_TEST(fake.stats().completed == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
