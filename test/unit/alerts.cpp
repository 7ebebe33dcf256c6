// SPDX-License-Identifier: BSL-1.0

#include "support/pools.hpp"

#include <spillway/alerts.hpp>
#include <spillway/future.hpp>
#include <spillway/monitor.hpp>

#include <boost/test/unit_test.hpp>

#include <cmath>
#include <functional>
#include <optional>

BOOST_AUTO_TEST_SUITE(alerts_and_monitor)

using namespace std::chrono_literals;
using spillway::alert_kind;

/// A tracker with the default thresholds, fed one snapshot a second.
struct tracked
{
    /// Returns what was raised (+) and cleared (-), and in which second.
    std::string run(int seconds, const std::function<void()>& each_second = {})
    {
        std::string events;
        for (int second = 0; second < seconds; ++second, time += 1s) {
            if (each_second)
                each_second();
            for (const spillway::alert& change : tracker.observe(stats, time)) {
                events += (change.raised ? "+" : "-") + std::string(name_of(change.kind)) + '@' +
                          std::to_string(second) + ' ';
                message = change.message;
            }
        }
        return events;
    }

    std::function<void()> finishing_tasks()
    {
        return [this] { ++stats.run_time.buckets[0]; };
    }

    spillway::alert_tracker tracker{"db"};
    spillway::pool_stats stats{.threads = 10, .max_threads = 100, .capacity = 100};
    spillway::alert_tracker::time_point time{};
    std::string message;
};

BOOST_FIXTURE_TEST_CASE(utilisation_must_last_and_clears_only_well_below_its_threshold, tracked)
{
    stats.active = 89;
    BOOST_TEST(run(60) == "");
    stats.active = 90;
    BOOST_TEST(run(5) == "");
    stats.active = 89;
    BOOST_TEST(run(1) == "");
    stats.active = 90;
    BOOST_TEST(run(60) == "+high_utilisation@5 ");
    BOOST_TEST(message == R"(pool "db": high_utilisation raised: 90 of 100 threads are active)");
    stats.active = 68;
    BOOST_TEST(run(60) == "");
    BOOST_TEST(tracker.is_raised(alert_kind::high_utilisation));
    stats.active = 67;
    BOOST_TEST(run(60) == "-high_utilisation@10 ");
}

BOOST_FIXTURE_TEST_CASE(a_level_that_swings_raises_once, tracked)
{
    stats.queued = 80;
    BOOST_TEST(run(6) == "+queue_filling@5 ");
    BOOST_TEST(run(100, [this] { stats.queued = 80 - stats.queued; }) == "");
}

BOOST_FIXTURE_TEST_CASE(queues_that_cannot_fill_raise_nothing, tracked)
{
    stats.queued = 1000;
    stats.capacity = std::nullopt;
    BOOST_TEST(run(60) == "");
    stats.capacity = 0;
    BOOST_TEST(run(60) == "");
    stats.capacity = 100;
    stats.stopped = true;
    BOOST_TEST(run(60) == "");
}

BOOST_FIXTURE_TEST_CASE(a_bound_in_time_that_comes_to_no_task_is_passed_by_the_first, tracked)
{
    stats.max_wait = 50ms;
    stats.capacity = 0;
    BOOST_TEST(run(60) == "");
    stats.queued = 1;
    BOOST_TEST(run(60) == "+queue_filling@5 ");
    BOOST_TEST(message == R"(pool "db": queue_filling raised: queued 1/0 (max wait 50ms))");
    stats.capacity = 40;
    BOOST_TEST(run(60) == "-queue_filling@10 ");
}

BOOST_FIXTURE_TEST_CASE(a_chosen_limit_may_be_in_full_use_and_parked_threads_hide_nothing, tracked)
{
    stats.thread_limit = stats.active = 4;
    stats.queued = 1;
    BOOST_TEST(run(60, finishing_tasks()) == "");
    stats.blocked = 4;
    BOOST_TEST(run(60) == "+starved@4 ");
    BOOST_TEST(message.starts_with(R"(pool "db": starved raised: 4 of 4 threads)"));
}

BOOST_FIXTURE_TEST_CASE(refusals_and_caller_runs_raise_at_once_and_clear_when_they_cease, tracked)
{
    stats.rejected = stats.caller_ran = 7;
    BOOST_TEST(run(2) == "");
    for (std::uint64_t* const counter : {&stats.rejected, &stats.dropped, &stats.expired}) {
        BOOST_TEST(run(30, [counter] { *counter += 3; }) == "+refusals@0 ");
        BOOST_TEST(message == R"(pool "db": refusals raised: 3 refused since the last check)");
        BOOST_TEST(run(30) == "-refusals@10 ");
    }
    ++stats.caller_ran;
    BOOST_TEST(run(30) == "+caller_runs@0 -caller_runs@11 ");
    stats.caller_ran = 0;
    BOOST_TEST(run(30) == "");
}

BOOST_FIXTURE_TEST_CASE(spills_raise_at_once_and_clear_when_they_cease, tracked)
{
    stats.spilled = 7;
    BOOST_TEST(run(2) == "");
    BOOST_TEST(run(30, [this] { stats.spilled += 3; }) == "+spills@0 ");
    BOOST_TEST(message == R"(pool "db": spills raised: 3 spilled since the last check)");
    BOOST_TEST(run(30) == "-spills@10 ");
}

BOOST_FIXTURE_TEST_CASE(a_stuck_task_and_a_lagging_loop, tracked)
{
    BOOST_TEST(run(60, [this] { stats.longest_running += 1s; }) == "+stuck_task@29 ");
    stats.longest_running = {};
    stats.event_loop_lag = 250ms;
    BOOST_TEST(run(9) == "+event_loop_lag@5 ");
    BOOST_TEST(message == R"(pool "db": event_loop_lag raised: I/O handlers wait 250ms)");
    stats.event_loop_lag = 1ms;
    BOOST_TEST(run(30) == "-stuck_task@1 -event_loop_lag@10 ");
}

BOOST_FIXTURE_TEST_CASE(starvation_needs_waiting_workers_and_a_queue_that_stands_still, tracked)
{
    stats.active = stats.blocked = 10;
    BOOST_TEST(run(60) == "");
    stats.queued = 1;
    BOOST_TEST(run(60, finishing_tasks()) == "");
    BOOST_TEST(run(60, [this] { ++stats.completed; }) == "+starved@4 "); // such as I/O handlers
    BOOST_TEST(run(60, finishing_tasks()) == "-starved@10 ");

    stats.blocked = 0; // they wait for something that the pool cannot see
    BOOST_TEST(run(60) == "+starved@29 ");
}

BOOST_FIXTURE_TEST_CASE(a_pool_is_saturated_when_its_unreserved_threads_are_busy, tracked)
{
    stats.reserved_threads = 20;
    stats.active = 71;
    BOOST_TEST(run(60) == "");
    stats.active = 80;
    BOOST_TEST(run(60) == "+high_utilisation@5 ");
    BOOST_TEST(message.ends_with("80 of 100 threads are active (20 reserved)"));
    BOOST_TEST(spillway::status_line("db", stats)
                   .starts_with(R"(pool "db": threads 10/100 (20 reserved), active 80)"));
}

BOOST_FIXTURE_TEST_CASE(urgent_tasks_on_a_reserved_thread_hide_no_starvation, tracked)
{
    using spillway::priority;
    const auto running = [this](priority rank) {
        return [this, rank] {
            ++stats.run_time.buckets[0];
            ++stats.by_priority[rank].started;
        };
    };
    stats.max_threads = 10;
    stats.reserved_threads = 2;
    stats.active = stats.blocked = 8;
    stats.queued = stats.by_priority[priority::high].queued = 1;
    BOOST_TEST(run(60, running(priority::high)) == "+high_utilisation@5 ");

    stats.queued += stats.by_priority[priority::low].queued = 3;
    BOOST_TEST(run(60, running(priority::high)) == "+starved@5 ");
    BOOST_TEST(
        message.ends_with("8 of 8 threads wait for a pool, and 3 tasks have stood still for 5s"));
    BOOST_TEST(run(60, running(priority::low)) == "-starved@10 ");
}

BOOST_AUTO_TEST_CASE(thresholds_that_make_no_sense_are_named)
{
    const auto refuses = [](const std::string& field, spillway::monitor_options wrong) {
        BOOST_CHECK_EXCEPTION(spillway::monitor{wrong}, std::invalid_argument, [&](const auto& e) {
            return std::string(e.what()).starts_with("spillway: " + field);
        });
    };
    refuses("check_interval", {.check_interval = 0s});
    refuses("status_interval", {.status_interval = -1s});
    refuses("utilisation", {.thresholds = {.utilisation = std::nan("")}});
    refuses("queue_fill", {.thresholds = {.queue_fill = 0}});
    refuses("stuck_task", {.thresholds = {.stuck_task = 0s}});
    refuses("event_loop_lag", {.thresholds = {.event_loop_lag = 0s}});
    refuses("raise_after", {.thresholds = {.raise_after = -1s}});
    refuses("clear_below", {.thresholds = {.clear_below = 1.5}});
    refuses("clear_after", {.thresholds = {.clear_after = -1s}});
}

BOOST_AUTO_TEST_CASE(a_status_line_has_levels_and_changes_and_keeps_the_name_as_text)
{
    spillway::pool_stats earlier{.completed = 100, .rejected = 1};
    earlier.run_time.buckets.back() = 100;
    spillway::pool_stats now{
        .threads = 2, .max_threads = 4, .capacity = 10, .active = 1, .queued = 3, .completed = 150};
    now.rejected = now.expired = 2;
    now.run_time = earlier.run_time;
    now.run_time.buckets[7] = 50;
    now.queue_wait.buckets.back() = 1;
    now.closed = true;
    BOOST_TEST(spillway::status_line("a\"\n<b>", now, earlier) ==
               R"(pool "a\"\x0a<b>": threads 2/4, active 1, queued 3/10, waiting 0, )"
               "completed +50, failed +0, refused +3, caller ran +0, p99 wait > 50s, "
               "p99 run <= 2.5ms, closed");
}

BOOST_AUTO_TEST_CASE(a_status_line_has_the_chosen_limit_the_bound_in_time_and_overruns)
{
    const spillway::pool_stats now{.threads = 12,
                                   .max_threads = 200,
                                   .thread_limit = 8,
                                   .capacity = 40,
                                   .max_wait = 50ms,
                                   .active = 8,
                                   .queued = 3,
                                   .overran = 7};
    BOOST_TEST(spillway::status_line("db", now, {.overran = 5}) ==
               R"(pool "db": threads 12/200 (limit 8), active 8, queued 3/40 (max wait 50ms), )"
               "waiting 0, completed +0, failed +0, refused +0, caller ran +0, overran +2");
}

/// A quick monitor, and what it has said.
struct monitored
{
    bool hears(const std::string& text) const
    {
        return support::eventually([&] { return lines.count(text) > 0; });
    }

    void note(const std::string& line)
    {
        lines.handler()(std::make_exception_ptr(std::runtime_error(line)));
    }

    support::error_log lines;
    spillway::monitor watch{
        {.check_interval = 1ms,
         .status_interval = 5ms,
         .thresholds = {.stuck_task = 1h, .raise_after = 2ms, .clear_after = 2ms},
         .on_status = [this](const std::string&, const std::string& line) { note(line); },
         .on_alert = [this](const spillway::alert& change) { note(change.message); }}};
};

BOOST_FIXTURE_TEST_CASE(the_monitor_follows_a_pool_through_an_overload, monitored)
{
    spillway::pool db(
        {.name = "db", .core_threads = 1, .queue = spillway::bounded(2, spillway::reject)});
    const support::gate held;
    support::fill(db, held);
    BOOST_TEST(!db.try_post([] {}));
    BOOST_TEST(hears("\"db\": refusals raised: 1 refused"));
    BOOST_TEST(hears("\"db\": high_utilisation raised"));
    BOOST_TEST(hears("\"db\": queue_filling raised: queued 2/2"));
    BOOST_TEST(hears("\"db\": threads 1/1, active 1, queued 2/2"));
    held.open();
    BOOST_TEST(hears("\"db\": queue_filling cleared"));
    BOOST_TEST(lines.count("starved") == 0U);
}

BOOST_FIXTURE_TEST_CASE(the_monitor_sees_a_pool_that_waits_for_another, monitored)
{
    spillway::pool back(support::one_thread(spillway::unbounded()));
    spillway::pool front({.name = "front", .core_threads = 1, .queue = spillway::unbounded()});
    const support::gate held;
    auto first = front.submit([&back, task = held.task()] { back.submit(task).get(); });
    auto second = front.submit([] {});
    BOOST_TEST(hears("\"front\": starved raised: 1 of 1 threads wait for a pool"));
    held.open();
    second.get();
    BOOST_TEST(hears("\"front\": starved cleared"));
}

BOOST_FIXTURE_TEST_CASE(the_monitor_sees_starvation_behind_health_checks_that_pass, monitored)
{
    spillway::pool back(support::one_thread(spillway::unbounded()));
    spillway::pool front({.name = "front",
                          .core_threads = 2,
                          .queue = spillway::unbounded(),
                          .reserved_threads = 1});
    const support::gate held;
    auto first = front.submit([&back, task = held.task()] { back.submit(task).get(); });
    auto second = front.submit([] {});
    BOOST_TEST(support::eventually([&] {
        front.submit(spillway::priority::high, [] {}).get();
        return lines.count("\"front\": starved raised: 1 of 1 threads wait for a pool") > 0;
    }));
    BOOST_TEST(hears("\"front\": high_utilisation raised"));
}

BOOST_AUTO_TEST_CASE(tasks_that_wait_for_their_key_fill_the_queue_but_no_worker_is_short)
{
    spillway::pool db({.core_threads = 4, .queue = spillway::bounded(8, spillway::reject)});
    const support::gate held;
    for (int i = 0; i < 9; ++i)
        BOOST_REQUIRE(db.try_post(spillway::in_order(1), held.task()));
    BOOST_REQUIRE(held.await(1));

    tracked watched;
    watched.stats = db.stats();
    BOOST_TEST(watched.run(60) == "+queue_filling@5 ");
    BOOST_TEST(spillway::status_line("db", watched.stats).find("active 1, queued 8/8") !=
               std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_handler_may_destroy_the_pool_and_throw_and_its_alert_then_clears)
{
    std::optional<spillway::pool> doomed(support::one_thread(spillway::unbounded()));
    doomed->close();
    const support::gate refused;
    std::atomic<bool> cleared = false;
    const spillway::monitor watch(
        {.check_interval = 1ms, .on_alert = [&](const spillway::alert& change) {
             cleared = change.message.ends_with("refusals cleared: the pool is gone");
             if (change.raised) {
                 refused.task()();
                 doomed.reset();
                 throw std::runtime_error("this line is expected");
             }
         }});
    BOOST_TEST(!doomed->try_post([] {}));
    refused.open();
    BOOST_TEST(support::eventually([&] { return cleared.load(); }));
}

BOOST_AUTO_TEST_SUITE_END()
