// SPDX-License-Identifier: BSL-1.0

#include "../../adapters/src/beast/pool_history.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>

BOOST_AUTO_TEST_SUITE(pool_histories)

using namespace std::chrono_literals;
using spillway::detail::moment;
using spillway::detail::pool_history;
using spillway::detail::sample;

struct recorded
{
    spillway::pool_snapshot pool{.name = "db", .stats = {.max_threads = 16}};
    moment time = 1000s;
    pool_history history{pool, time, false, {}};

    template <class Change>
    void run(std::chrono::seconds span, Change each_second)
    {
        for (const moment end = time + span; time < end;) {
            each_second();
            history.record(pool, time += 1s);
        }
    }

    void run(std::chrono::seconds span)
    {
        run(span, [] {});
    }

    std::vector<sample> samples() const { return history.after({}).samples; }
};

BOOST_FIXTURE_TEST_CASE(a_day_leaves_an_hour_without_gaps_in_bounded_memory, recorded)
{
    run(24h, [this] { ++pool.settings.permits; });
    const std::vector<sample> kept = samples();
    BOOST_TEST(kept.size() == pool_history::most_fine + pool_history::most_coarse);
    BOOST_TEST(history.after({}).marks.size() == pool_history::most_marks);
    BOOST_CHECK(time - kept.front().end >= 1h && time - kept.front().end < 63min);
    const auto leaves_gap = [](const sample& a, const sample& b) {
        return b.end - b.length != a.end;
    };
    BOOST_CHECK(std::ranges::adjacent_find(kept, leaves_gap) == kept.end());
    BOOST_TEST(history.after(time - 3s).samples.size() == 3U);
}

BOOST_FIXTURE_TEST_CASE(an_old_overload_keeps_its_peaks_and_its_totals, recorded)
{
    BOOST_TEST(std::isnan(samples().front().figures[sample::ran]));
    run(1s, [this] {
        pool.stats.queued = 90;
        pool.stats.rejected = pool.stats.by_priority[spillway::priority::normal].refused = 50;
        pool.stats.queue_wait.buckets.back() = 1;
        pool.stats.queue_wait.sum = 97s;
    });
    run(1s, [this] {
        pool.stats.queued = 0;
        pool.stats.queue_wait.buckets[15] = 3;
        pool.stats.queue_wait.sum = 100s;
    });
    run(30min);

    const sample first = samples().front();
    BOOST_CHECK(first.length == 10s);
    BOOST_TEST(first.figures[sample::queued] == 90);
    BOOST_TEST(first.figures[sample::alerts] == 1);
    BOOST_TEST(std::abs(first.figures[sample::refused] - 5) < 0.001);
    BOOST_TEST(std::abs(first.figures[sample::mean_wait] - 25) < 0.001);
    BOOST_TEST(first.figures[sample::p99_bucket] == 21);
    BOOST_TEST(std::isnan(samples().back().figures[sample::mean_wait]));
    BOOST_TEST(history.after({}).alerts.empty());
}

BOOST_FIXTURE_TEST_CASE(io_handlers_and_stopped_tasks_are_work_and_no_refusals, recorded)
{
    run(1s, [this] {
        pool.stats.io_handlers = 30;
        pool.stats.expired = pool.stats.interrupted = 2;
    });
    const sample last = samples().back();
    BOOST_TEST(last.figures[sample::io_handlers] == 30);
    BOOST_TEST(last.figures[sample::ran] == 2);
    BOOST_TEST(last.figures[sample::refused] == 0);
}

BOOST_FIXTURE_TEST_CASE(sixteen_workers_that_are_stuck_raise_the_monitors_alerts, recorded)
{
    pool.stats.threads = pool.stats.active = 16;
    run(36s, [this] { pool.stats.longest_running += 1s; });
    const auto alerts = history.after(time).alerts;
    BOOST_REQUIRE(alerts.size() == 2U);
    BOOST_CHECK(alerts[0].kind == spillway::alert_kind::high_utilisation);
    BOOST_CHECK(alerts[1].kind == spillway::alert_kind::stuck_task);
}

BOOST_FIXTURE_TEST_CASE(refusals_before_the_first_check_count_only_in_a_new_pool, recorded)
{
    pool.stats.rejected = 1;
    BOOST_TEST(pool_history(pool, time, true, {}).after({}).alerts.size() == 1U);
    BOOST_TEST(pool_history(pool, time, false, {}).after({}).alerts.empty());
}

BOOST_FIXTURE_TEST_CASE(what_a_pool_chooses_itself_is_no_change_of_settings, recorded)
{
    run(5s, [this] { pool.stats.capacity = ++pool.stats.thread_limit; });
    BOOST_TEST(history.after({}).marks.empty());
}

BOOST_AUTO_TEST_SUITE_END()
