// SPDX-License-Identifier: BSL-1.0

#include "support/named_pools.hpp"
#include "support/pools.hpp"

#include <spillway/async.hpp>
#include <spillway/prometheus.hpp>

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <optional>
#include <sstream>
#include <thread>

BOOST_AUTO_TEST_SUITE(prometheus_adapter)

using support::small_pool;

// Each series of a scrape, as it is written, with its value. None may come twice.
std::map<std::string, double> scrape()
{
    std::map<std::string, double> series;
    std::istringstream text(spillway::prometheus_text());
    for (std::string line; std::getline(text, line);) {
        if (line.starts_with('#'))
            continue;
        const std::size_t space = line.rfind(' ');
        if (!series.emplace(line.substr(0, space), std::stod(line.substr(space))).second)
            BOOST_ERROR("twice in one scrape: " << line);
    }
    return series;
}

std::vector<std::string> published_names()
{
    std::vector<std::string> names;
    for (const spillway::pool_snapshot& pool : spillway::snapshot_pools())
        names.push_back(pool.name);
    return names;
}

BOOST_AUTO_TEST_CASE(a_full_pool_has_micrometers_gauges)
{
    spillway::pool db({.name = "db",
                       .core_threads = 2,
                       .max_threads = 3,
                       .queue = spillway::bounded(5, spillway::reject)});
    BOOST_TEST(scrape().at(R"(executor_queue_remaining_tasks{name="db"})") == 5);

    const support::gate held;
    support::fill(db, held);
    BOOST_TEST(!db.try_post([] {}));

    const auto series = scrape();
    BOOST_TEST(series.at(R"(executor_active_threads{name="db"})") == 3);
    BOOST_TEST(series.at(R"(executor_queued_tasks{name="db"})") == 5);
    BOOST_TEST(series.at(R"(executor_queue_remaining_tasks{name="db"})") == 0);
    BOOST_TEST(series.at(R"(executor_pool_size_threads{name="db"})") == 3);
    BOOST_TEST(series.at(R"(executor_pool_core_threads{name="db"})") == 2);
    BOOST_TEST(series.at(R"(executor_pool_max_threads{name="db"})") == 3);
    BOOST_TEST(series.at(R"(spillway_submitted_tasks_total{name="db"})") == 9);
    BOOST_TEST(series.at(R"(spillway_ended_tasks_total{name="db",outcome="rejected"})") == 1);
    BOOST_TEST(series.at(R"(spillway_pending_refusals{name="db"})") == 0);

    db.reconfigure({.queue = spillway::bounded(1, spillway::reject)});
    BOOST_TEST(scrape().at(R"(executor_queue_remaining_tasks{name="db"})") == 0);
    BOOST_TEST(scrape().at(R"(spillway_queue_excess_tasks{name="db"})") == 4);
}

BOOST_AUTO_TEST_CASE(completed_counts_failures_too_as_in_the_jdk)
{
    spillway::pool db(small_pool("db"));
    BOOST_REQUIRE(db.try_post([] {}));
    BOOST_REQUIRE(db.try_post([] { throw std::runtime_error("no"); }));
    db.join();

    const auto series = scrape();
    BOOST_TEST(series.at(R"(executor_completed_tasks_total{name="db"})") == 2);
    BOOST_TEST(series.at(R"(spillway_ended_tasks_total{name="db",outcome="completed"})") == 1);
    BOOST_TEST(series.at(R"(spillway_ended_tasks_total{name="db",outcome="failed"})") == 1);
    BOOST_TEST(series.at(R"(spillway_closed{name="db"})") == 1);
}

BOOST_AUTO_TEST_CASE(a_task_on_its_caller_is_timed_but_not_completed_as_in_micrometer)
{
    spillway::pool db(
        {.name = "db", .core_threads = 1, .queue = spillway::synchronous(spillway::caller_runs)});
    const support::gate held;
    support::fill(db, held);
    const auto before = scrape();
    db.post([] {});

    const auto after = scrape();
    const auto gain = [&](const char* series) { return after.at(series) - before.at(series); };
    BOOST_TEST(gain(R"(executor_completed_tasks_total{name="db"})") == 0);
    BOOST_TEST(gain(R"(executor_seconds_count{name="db"})") == 1);
    BOOST_TEST(gain(R"(executor_idle_seconds_bucket{name="db",le="1e-05"})") == 1);
    BOOST_TEST(gain(R"(executor_idle_seconds_sum{name="db"})") == 0);
}

BOOST_AUTO_TEST_CASE(an_io_handler_that_throws_is_no_failed_task)
{
    spillway::pool db(small_pool("db"));
    boost::asio::steady_timer timer(db, std::chrono::milliseconds(1));
    timer.async_wait([](auto) { throw std::runtime_error("no"); });
    BOOST_REQUIRE(support::eventually(
        [] { return scrape().at(R"(spillway_failed_io_handlers_total{name="db"})") == 1; }));
    BOOST_TEST(scrape().at(R"(spillway_ended_tasks_total{name="db",outcome="failed"})") == 0);
}

BOOST_AUTO_TEST_CASE(a_pause_and_the_waits_for_permits_are_published)
{
    spillway::pool db({.name = "db", .queue = spillway::unbounded(), .permits = 1});
    db.pause();
    BOOST_TEST(scrape().at(R"(spillway_paused{name="db"})") == 1);
    db.resume();
    BOOST_TEST(scrape().at(R"(spillway_paused{name="db"})") == 0);

    const char* const waits = R"(spillway_permit_wait_seconds_count{name="db"})";
    const auto first = db.async_acquire_permit(boost::asio::use_future).get();
    BOOST_TEST(!scrape().contains(waits));
    auto second = db.async_acquire_permit(boost::asio::use_future);
    db.reconfigure({.permits = 2});
    second.get();
    BOOST_TEST(scrape().at(waits) == 1);
}

BOOST_AUTO_TEST_CASE(labels_have_their_counts_and_the_age_of_their_oldest_task)
{
    spillway::pool db(small_pool("db"));
    const support::gate held;
    support::label_unevenly(db, held);

    const auto series = scrape();
    const auto of_label = [&](const std::string& metric, const std::string& name) {
        return series.at("spillway_label_" + metric + R"({name="db",label=")" + name + "\"}");
    };
    BOOST_TEST(of_label("started_tasks_total", "export") == 2);
    BOOST_TEST(of_label("failed_tasks_total", "export") == 1);
    BOOST_TEST(of_label("interrupted_tasks_total", "export") == 0);
    BOOST_TEST(of_label("worker_seconds_total", "export") > 0);
    BOOST_TEST(of_label("refused_tasks_total", "search") == 1);
    BOOST_TEST(of_label("longest_running_seconds", "export") >= 0);
    BOOST_CHECK_THROW(of_label("longest_running_seconds", "search"), std::out_of_range);
}

BOOST_AUTO_TEST_CASE(ten_thousand_labels_make_a_bounded_number_of_series)
{
    spillway::pool db({.name = "db", .core_threads = 2, .queue = spillway::unbounded()});
    for (int i = 0; i < 10'000; ++i)
        BOOST_REQUIRE(db.try_post(spillway::label(std::to_string(i)), [] {}));
    db.wait_idle();
    const support::gate held;
    for (const char* late : {"late", "later"})
        BOOST_REQUIRE(db.try_post(spillway::label(late), held.task()));
    BOOST_REQUIRE(held.await(2));

    const auto series = scrape();
    const auto count = [&](const char* metric) {
        return std::ranges::count_if(
            series, [&](const auto& one) { return one.first.starts_with(metric); });
    };
    BOOST_TEST(count("spillway_label_started") == 65);
    BOOST_TEST(count("spillway_label_longest") == 1);
    BOOST_TEST(
        series.contains(R"x(spillway_label_longest_running_seconds{name="db",label="(others)"})x"));
}

BOOST_AUTO_TEST_CASE(histograms_are_cumulative_and_in_seconds)
{
    spillway::pool db(small_pool("db"));
    for (int i = 0; i < 2; ++i)
        BOOST_REQUIRE(
            db.try_post([] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }));
    db.join();

    const auto series = scrape();
    BOOST_TEST(series.at(R"(executor_seconds_bucket{name="db",le="0.001"})") == 0);
    BOOST_TEST(series.at(R"(executor_seconds_bucket{name="db",le="50"})") == 2);
    BOOST_TEST(series.at(R"(executor_seconds_bucket{name="db",le="+Inf"})") == 2);
    BOOST_TEST(series.at(R"(executor_seconds_count{name="db"})") == 2);
    BOOST_TEST(series.at(R"(executor_seconds_sum{name="db"})") >= 0.004);
    BOOST_TEST(series.at(R"(executor_idle_seconds_sum{name="db"})") ==
                   db.stats().queue_wait.sum.count(),
               boost::test_tools::tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(an_unbounded_queue_has_infinite_room)
{
    const spillway::pool workers(1);
    BOOST_TEST(scrape().at("executor_queue_remaining_tasks{name=\"" + workers.name() + "\"}") ==
               std::numeric_limits<double>::infinity());
}

BOOST_AUTO_TEST_CASE(the_chosen_limit_the_bound_in_time_and_overruns_are_published)
{
    spillway::pool db(support::self_sizing_pool("db"));
    const spillway::pool fixed(small_pool("fixed"));
    const auto series = scrape();
    BOOST_TEST(series.at(R"(spillway_thread_limit{name="db"})") == 3);
    BOOST_TEST(series.at(R"(executor_pool_max_threads{name="db"})") == 9);
    BOOST_TEST(series.at(R"(spillway_queue_max_wait_seconds{name="db"})") == 90);
    BOOST_TEST(series.at(R"(spillway_overran_tasks_total{name="db"})") == 0);
    BOOST_TEST(series.at(R"(spillway_thread_limit{name="fixed"})") == 1);
    BOOST_TEST(series.at(R"(spillway_queue_max_wait_seconds{name="fixed"})") ==
               std::numeric_limits<double>::infinity());

    support::overrun_once(db);
    BOOST_TEST(scrape().at(R"(spillway_overran_tasks_total{name="db"})") == 1);
    BOOST_TEST(scrape().at(R"(spillway_interrupted_tasks_total{name="db"})") == 1);
}

BOOST_AUTO_TEST_CASE(priorities_and_tenants_have_their_queues_waits_and_refusals)
{
    spillway::pool db(small_pool("db", 8));
    const support::gate held;
    support::share_unevenly(db, held);

    const auto series = scrape();
    const auto of_priority = [&](const std::string& metric, const std::string& rank) {
        return series.at("spillway_priority_" + metric + R"({name="db",priority=")" + rank + "\"}");
    };
    BOOST_TEST(of_priority("queued_tasks", "low") == 8);
    BOOST_TEST(of_priority("queued_tasks", "high") == 1);
    BOOST_TEST(of_priority("refused_tasks_total", "low") == 2);
    BOOST_TEST(of_priority("refused_tasks_total", "critical") == 0);
    BOOST_TEST(of_priority("wait_seconds_count", "high") == 1);
    BOOST_TEST(of_priority("started_tasks_total", "high") == 1);
    BOOST_CHECK_THROW(of_priority("wait_seconds_count", "critical"), std::out_of_range);

    const auto of_tenant = [&](const std::string& metric, const std::string& name) {
        return series.at("spillway_tenant_" + metric + R"({name="db",tenant=")" + name + "\"}");
    };
    BOOST_TEST(of_tenant("queued_tasks", "noisy") == 8);
    BOOST_TEST(of_tenant("running_tasks", "noisy") == 1);
    BOOST_TEST(of_tenant("submitted_tasks_total", "noisy") == 11);
    BOOST_TEST(of_tenant("refused_tasks_total", "noisy") == 2);
    BOOST_TEST(of_tenant("refused_tasks_total", "quiet") == 0);
    BOOST_TEST(of_tenant("wait_seconds_count", "quiet") == 1);
    BOOST_TEST(of_tenant("worker_seconds_total", "quiet") > 0);

    BOOST_TEST(series.at(R"(spillway_queue_excess_tasks{name="db"})") == 1);
    BOOST_TEST(series.at(R"(executor_queue_remaining_tasks{name="db"})") == 0);
}

BOOST_AUTO_TEST_CASE(a_pool_without_priorities_or_tenants_has_no_series_for_them)
{
    spillway::pool db(
        {.name = "db", .core_threads = 3, .queue = spillway::unbounded(), .reserved_threads = 2});
    db.submit(spillway::priority::normal, [] {}).get();
    BOOST_TEST(scrape().at(R"(spillway_reserved_threads{name="db"})") == 2);
    for (const char* prefix : {"spillway_priority_", "spillway_tenant_"})
        BOOST_TEST(spillway::prometheus_text().find(prefix) == std::string::npos, prefix);
}

BOOST_AUTO_TEST_CASE(only_a_fixed_number_of_tenants_is_named)
{
    spillway::pool db(small_pool("db"));
    for (int i = 0; i < 200; ++i)
        support::run_one_for_each(db, {std::to_string(i)});
    std::size_t named = 0;
    for (const auto& [series, value] : scrape())
        named += series.starts_with("spillway_tenant_queued_tasks") ? 1 : 0;
    BOOST_TEST(named == spillway::pool_stats::most_tenants);
}

BOOST_AUTO_TEST_CASE(labels_and_tenants_names_stay_text_and_stay_different)
{
    const std::pair<std::string, std::string> names_and_labels[] = {
        {support::hostile_name, R"(a\"b\\\\c\\x0a</script><img src=x onerror=alert(1)>)"},
        {"\xfe", R"(\\xfe)"},
        {"\xff", R"(\\xff)"},
        {"\\xff", R"(\\\\xff)"},
        {std::string("a\0b", 3), R"(a\\x00b)"},
        {"\xce\xb1\xe2\x82z\xe2", "\xce\xb1"
                                  R"(\\xe2\\x82z\\xe2)"},
        {"\xed\xa0\x80\xc0\xaf", R"(\\xed\\xa0\\x80\\xc0\\xaf)"}, // a surrogate; a long form
        {"\xc2\x9b\x7f", R"(\\xc2\\x9b\\x7f)"},
    };
    spillway::pool db(small_pool("db"));
    for (const auto& [name, label] : names_and_labels)
        db.submit({spillway::tenant(name), spillway::label(name)}, [] {}).get();

    const auto series = scrape();
    for (const std::string start : {R"(spillway_tenant_queued_tasks{name="db",tenant=")",
                                    R"(spillway_label_started_tasks_total{name="db",label=")"}) {
        for (const auto& [name, label] : names_and_labels)
            BOOST_TEST(series.contains(start + label + "\"}"), start << label);
    }
}

BOOST_AUTO_TEST_CASE(names_stay_text)
{
    const spillway::pool markup(small_pool(support::hostile_name));
    const spillway::pool greek(small_pool("\xce\xb1"));
    const spillway::pool broken(small_pool(std::string("x\xff\r\0y\xe2\x82", 7)));

    const auto series = scrape();
    const std::string replaced = "\xef\xbf\xbd";
    for (const std::string& label :
         {std::string(R"(a\"b\\c\n</script><img src=x onerror=alert(1)>)"), greek.name(),
          "x" + replaced + replaced + replaced + "y" + replaced})
        BOOST_TEST(series.contains("executor_queued_tasks{name=\"" + label + "\"}"), label);
}

BOOST_AUTO_TEST_CASE(pools_that_share_a_name_get_a_series_each_and_keep_it)
{
    using names = std::vector<std::string>;
    std::optional<spillway::pool> first(small_pool("db", 1));
    const spillway::pool lookalike(small_pool("db#2", 2));
    const spillway::pool second(small_pool("db", 3));
    BOOST_TEST(published_names() == (names{"db", "db#2", "db#3"}));

    first.reset();
    const spillway::pool third(small_pool("db", 4));
    const spillway::pool late_lookalike(small_pool("db#3", 5));
    BOOST_TEST(published_names() == (names{"db#2", "db#3", "db", "db#3#2"}));
    BOOST_TEST(scrape().at(R"(spillway_queue_capacity_tasks{name="db#3"})") == 3);
}

BOOST_AUTO_TEST_CASE(names_that_differ_only_in_invalid_bytes_do_not_collide)
{
    const spillway::pool first(small_pool("\xfe"));
    const spillway::pool second(small_pool("\xff"));
    BOOST_TEST(published_names() == (std::vector<std::string>{"\xef\xbf\xbd", "\xef\xbf\xbd#2"}));
}

BOOST_AUTO_TEST_CASE(pools_may_come_and_go_during_scrapes)
{
    const spillway::pool steady(small_pool("db", 7));
    std::atomic<bool> done = false;
    const std::jthread churn([&] {
        for (int i = 0; i < 300; ++i) {
            const spillway::pool passing(small_pool("db"));
            spillway::snapshot_pools();
        }
        done = true;
    });
    do {
        BOOST_REQUIRE(scrape().at(R"(spillway_queue_capacity_tasks{name="db"})") == 7);
    } while (!done);
}

BOOST_AUTO_TEST_CASE(the_collector_serves_an_existing_exposer)
{
    const spillway::pool db(small_pool("db"));
    const auto collector = std::make_shared<spillway::pool_collector>();

    const std::weak_ptr<prometheus::Collectable> registered = collector;
    const prometheus::MetricFamily family = registered.lock()->Collect().at(0);
    BOOST_TEST(family.name == "executor_active_threads");
    BOOST_TEST(family.metric.at(0).label.at(0).value == "db");
}

BOOST_AUTO_TEST_SUITE_END()
