// SPDX-License-Identifier: BSL-1.0
// Delayed and periodic tasks, the retry policy, and `worker_local`.

#include "support/awaiting.hpp"

#include <spillway/bind_context.hpp>
#include <spillway/context_slot.hpp>
#include <spillway/future.hpp>
#include <spillway/retry.hpp>
#include <spillway/schedule.hpp>
#include <spillway/worker_local.hpp>

#include <atomic>
#include <latch>

BOOST_AUTO_TEST_SUITE(scheduling)

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;
using spillway::bounded, spillway::synchronous;
using support::result_of, support::eventually, support::one_thread, support::transcript;

const spillway::context_slot<std::string> job_name;

/// Adds the name of each error to `log`.
spillway::options reporting_to(transcript& log)
{
    return {.core_threads = 4, .queue = spillway::unbounded(), .on_error = log.handler()};
}

BOOST_AUTO_TEST_CASE(a_delayed_task_runs_once_in_its_context_and_join_waits_for_it)
{
    transcript log;
    spillway::pool cpu(reporting_to(log));
    const auto start = clock::now();
    job_name.with("report", [&] {
        spillway::schedule_after(
            cpu, 5ms, [&] { log.add(clock::now() - start >= 5ms ? *job_name.get() : "early"); });
    });
    cpu.join();
    BOOST_TEST(log.await() == "report");
}

BOOST_AUTO_TEST_CASE(a_periodic_task_has_no_context_unless_it_is_bound)
{
    for (const auto start :
         {spillway::schedule_at_fixed_rate, spillway::schedule_with_fixed_delay}) {
        for (const bool is_bound : {false, true}) {
            transcript log;
            int runs = 0;
            spillway::pool cpu(1);
            const auto note = [&] {
                log.add(job_name.get() ? *job_name.get() : "none");
                if (++runs == 2)
                    cpu.close();
            };
            job_name.with("report", [&] {
                is_bound ? start(cpu, 1ms, spillway::bind_context(note), {})
                         : start(cpu, 1ms, note, {});
            });
            cpu.join();
            BOOST_TEST(log.await() == (is_bound ? "report report" : "none none"));
        }
    }
}

BOOST_AUTO_TEST_CASE(more_tasks_than_max_waiting_may_fall_due_together)
{
    constexpr int tasks = 2000;
    std::atomic<int> runs = 0;
    spillway::options settings = one_thread(bounded(1, spillway::reject));
    settings.max_waiting = 0;
    spillway::pool cpu(settings, spillway::held);
    for (int i = 0; i < tasks; ++i)
        spillway::schedule_after(cpu, 0s, [&] { ++runs; });
    cpu.run();
    BOOST_TEST(runs == tasks);
    BOOST_TEST(cpu.stats().waited > 0U);
    support::check_accounts(cpu);
}

BOOST_AUTO_TEST_CASE(a_cancelled_task_does_not_run_or_hold_up_join)
{
    transcript log;
    spillway::scheduled_task outlives_the_pool;
    {
        spillway::pool cpu(reporting_to(log));
        const auto remind = log.task("remind"), flush = log.task("flush"), poll = log.task("poll");
        auto reminder = spillway::schedule_after(cpu, 1h, remind);
        auto flusher = spillway::schedule_at_fixed_rate(cpu, 10min, flush);
        auto poller = spillway::schedule_with_fixed_delay(cpu, 5min, poll);
        reminder.cancel();
        flusher.cancel();
        poller.cancel();
        BOOST_TEST(cpu.join_for(support::patience));
        outlives_the_pool = reminder;
    }
    outlives_the_pool.cancel();
    BOOST_TEST(log.await() == "");
}

BOOST_AUTO_TEST_CASE(a_run_that_falls_due_in_a_full_pool_waits_and_can_still_be_cancelled)
{
    for (const bool cancel : {false, true}) {
        transcript log;
        spillway::pool cpu(one_thread(synchronous(spillway::reject)), spillway::held);
        const auto due = spillway::schedule_after(cpu, 0s, log.task("ran"));
        const support::gate held;
        boost::asio::steady_timer next(cpu, 0s);
        next.async_wait([wait = held.task()](auto) { wait(); });
        const std::jthread runner([&] { cpu.run(); });
        BOOST_REQUIRE(held.await(1));
        const std::string before = log.await();
        if (cancel)
            due.cancel();
        held.open();
        cpu.join();
        BOOST_TEST(log.await() == (cancel ? before : "ran"));
        BOOST_TEST(cpu.stats().rejected == 0U);
    }
}

BOOST_AUTO_TEST_CASE(periodic_runs_never_overlap_and_survive_an_exception)
{
    for (const auto start :
         {spillway::schedule_at_fixed_rate, spillway::schedule_with_fixed_delay}) {
        transcript errors;
        std::atomic<int> inside = 0, overlaps = 0, runs = 0;
        std::latch handle_is_set(1);
        spillway::scheduled_task handle;
        spillway::pool cpu(reporting_to(errors));
        handle = start(cpu, 200us,
                       [&] {
                           overlaps += inside++;
                           std::this_thread::sleep_for(1ms); // several periods
                           --inside;
                           if (++runs == 2)
                               throw std::runtime_error("broken");
                           handle_is_set.wait();
                           if (runs == 5)
                               handle.cancel();
                       },
                       {});
        handle_is_set.count_down();
        cpu.join();
        BOOST_TEST(runs == 5);
        BOOST_TEST(overlaps == 0);
        BOOST_TEST(errors.await() == "broken");
    }
}

BOOST_AUTO_TEST_CASE(a_fixed_delay_counts_from_the_end_and_a_fixed_rate_skips_missed_times)
{
    for (const bool at_fixed_rate : {false, true}) {
        spillway::pool cpu({.queue = spillway::unbounded()}, spillway::manual);
        int second = 0;
        std::string starts;
        const auto run = [&] {
            starts += std::to_string(second) + ' ';
            if (second == 10) {
                cpu.advance(25s);
                second += 25;
            }
        };
        at_fixed_rate ? spillway::schedule_at_fixed_rate(cpu, 10s, run)
                      : spillway::schedule_with_fixed_delay(cpu, 10s, run);
        while (++second < 60) {
            cpu.advance(1s);
            cpu.run_until_idle();
        }
        BOOST_TEST(starts == (at_fixed_rate ? "10 40 50 " : "10 45 55 "));
    }
}

BOOST_AUTO_TEST_CASE(a_delayed_task_that_shutdown_overtakes_is_reported_once)
{
    const std::function<void(spillway::pool&)> shutdowns[] = {
        [](auto&) {},
        [](auto& cpu) { cpu.stop(); },
        [](auto& cpu) { BOOST_TEST(cpu.drain(support::patience).finished); },
    };
    for (const auto& shut_down : shutdowns) {
        transcript log;
        {
            spillway::pool cpu(reporting_to(log));
            spillway::schedule_after(cpu, 1h, log.task("once"));
            spillway::schedule_at_fixed_rate(cpu, spillway::duration::max(), log.task("often"));
            shut_down(cpu);
        }
        BOOST_TEST(log.await() == "closed");
    }
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_named)
{
    spillway::pool cpu(1);
    const auto nothing = [] {};
    const auto drop = [](spillway::task) {};
    const std::pair<std::string, std::function<void()>> mistakes[] = {
        {"period", [&] { spillway::schedule_at_fixed_rate(cpu, 0s, nothing); }},
        {"delay", [&] { spillway::schedule_with_fixed_delay(cpu, -1s, nothing); }},
        {"function", [&] { spillway::schedule_after(cpu, 1s, nullptr); }},
        {"first_delay", [&] { spillway::retry({.first_delay = 0s}, drop); }},
        {"attempts", [&] { spillway::retry({.attempts = static_cast<std::size_t>(-1)}, drop); }},
        {"give_up", [] { spillway::retry({}, nullptr); }},
    };
    for (const auto& [field, mistake] : mistakes)
        BOOST_TEST(result_of(mistake).starts_with("spillway: " + field), field);
    cpu.close();
    BOOST_TEST(result_of([&] { spillway::schedule_after(cpu, 1s, nothing); }) == "closed");
}

BOOST_AUTO_TEST_CASE(a_retried_task_runs_in_its_context_once_there_is_room)
{
    spillway::pool cpu(one_thread(
        bounded(1, spillway::retry({.attempts = 100'000, .first_delay = 100us, .max_delay = 1ms},
                                   [](spillway::task) {}))));
    const support::gate held;
    support::fill(cpu, held);
    auto name =
        job_name.with("patient", [&] { return cpu.submit([] { return *job_name.get(); }); });
    BOOST_TEST(eventually([&] { return cpu.stats().rejected >= 3; }));
    held.open();
    cpu.join();
    BOOST_REQUIRE(name.is_ready());
    BOOST_TEST(name.get() == "patient");
    support::check_accounts(cpu);
}

BOOST_AUTO_TEST_CASE(retries_back_off_and_end_in_the_users_handler)
{
    transcript log;
    const auto give_up = [&](spillway::task) { log.add("gave_up"); };
    const auto policy = spillway::retry({.attempts = 3, .first_delay = 1ms}, give_up);
    spillway::pool mail({.name = "mail", .queue = spillway::bounded(100, policy)});
    const support::gate held;
    support::fill(mail, held);
    const auto start = clock::now();
    auto result = mail.submit(log.task("ran"));
    BOOST_TEST(result_of([&] { result.get(); }) == "dropped");
    BOOST_TEST((clock::now() - start >= 1ms + 2ms + 4ms));
    BOOST_TEST(log.await() == "gave_up");
    BOOST_TEST(mail.stats().rejected == 4U);
}

BOOST_AUTO_TEST_CASE(pausing_tasks_are_limited_and_are_given_up_when_the_pool_ends)
{
    for (const bool by_closing : {false, true}) {
        transcript log;
        {
            spillway::pool cpu(one_thread(
                synchronous(spillway::retry({.first_delay = 1h, .max_delay = 1h, .max_pending = 1},
                                            [](spillway::task refused) { refused(); }))));
            const support::gate held;
            support::fill(cpu, held);
            cpu.submit(log.task("pausing"));
            cpu.submit(log.task("excess"));
            BOOST_TEST(log.await() == "excess");
            if (by_closing) {
                cpu.close();
                BOOST_TEST(log.await(2) == "excess pausing");
            }
        }
        BOOST_TEST(log.await() == "excess pausing");
    }
}

/// Not movable, and notes on which thread it ends.
class connection
{
public:
    explicit connection(transcript& log) : log_(log) { log_.add("opened"); }
    connection(const connection&) = delete;
    connection& operator=(const connection&) = delete;
    ~connection() { log_.add(std::this_thread::get_id() == home_ ? "closed" : "elsewhere"); }

    int execute() { return ++queries_; }

private:
    transcript& log_;
    std::thread::id home_ = std::this_thread::get_id();
    int queries_ = 0;
};

BOOST_AUTO_TEST_CASE(each_worker_makes_its_own_value_on_first_use)
{
    transcript log;
    spillway::pool db(2);
    spillway::worker_local<connection> link(db, [&] { return connection(log); });
    db.submit([] {}).get();
    BOOST_TEST(log.await() == "");

    std::latch both(2);
    const auto twice = [&] {
        both.arrive_and_wait();
        link->execute();
        return link->execute();
    };
    auto first = db.submit(twice), second = db.submit(twice);
    BOOST_TEST(first.get() + second.get() == 4);
    auto rows = db.submit([&] { return link->execute(); });
    BOOST_TEST(rows.get() == 3);
    db.join();
    BOOST_TEST(log.await() == "opened opened closed closed");
}

BOOST_AUTO_TEST_CASE(a_value_ends_on_its_own_thread_when_the_worker_retires)
{
    transcript log;
    spillway::pool db({.core_threads = 0, .keep_alive = 1ms, .queue = spillway::unbounded()});
    {
        const spillway::worker_local<connection> link(db, [&] { return connection(log); });
        db.submit([&] { link->execute(); }).get();
    }
    BOOST_TEST(log.await(2) == "opened closed");
}

BOOST_AUTO_TEST_CASE(a_value_that_cannot_be_made_fails_only_that_task)
{
    spillway::pool db(1);
    int tries = 0;
    const spillway::worker_local<int> value(db, [&] {
        if (++tries == 1)
            throw std::runtime_error("unreachable");
        return tries;
    });
    const auto read = [&] { return *value; };
    BOOST_TEST(result_of([&] { db.submit(read).get(); }) == "unreachable");
    BOOST_TEST(db.submit(read).get() == 2);
    BOOST_TEST(db.submit(read).get() == 2);
}

BOOST_AUTO_TEST_CASE(use_off_the_workers_is_a_clear_error)
{
    spillway::pool db(
        {.name = "db", .core_threads = 1, .queue = synchronous(spillway::caller_runs)});
    spillway::pool other(1);
    const spillway::worker_local<int> value(db);
    const support::gate held;
    support::fill(db, held);
    for (spillway::pool* target : {&db, &other}) {
        const std::string error = result_of([&] { target->submit([&] { return *value; }).get(); });
        BOOST_TEST(error.starts_with("pool \"db\": a worker_local was used on a thread"), error);
    }
}

BOOST_AUTO_TEST_SUITE_END()
