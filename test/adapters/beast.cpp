// SPDX-License-Identifier: BSL-1.0

#include "support/named_pools.hpp"
#include "support/pools.hpp"

#include <spillway/beast.hpp>

#include <boost/json/parse.hpp>
#include <boost/test/unit_test.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

BOOST_AUTO_TEST_SUITE(beast_adapter)

namespace http = boost::beast::http;
using request = http::request<http::string_body>;
using support::small_pool;

request get(const std::string& target)
{
    return {http::verb::get, target, 11};
}

spillway::status_handlers::response ask(const request& asked)
{
    return spillway::status_handlers()(asked).value();
}

boost::json::object json_at(const std::string& target)
{
    const auto reply = ask(get(target));
    BOOST_TEST(reply[http::field::content_type] == "application/json");
    return boost::json::parse(reply.body()).as_object();
}

BOOST_AUTO_TEST_CASE(metrics_are_the_prometheus_text)
{
    const spillway::pool db(small_pool("db"));
    const auto reply = ask(get("/metrics?ignored=1"));
    BOOST_TEST(reply.result_int() == 200U);
    BOOST_TEST(reply[http::field::content_type].starts_with("text/plain; version=0.0.4"));
    BOOST_TEST(reply.body() == spillway::prometheus_text());
}

BOOST_AUTO_TEST_CASE(statistics_are_json)
{
    spillway::pool db(small_pool("db"));
    const spillway::pool unbounded(1);
    BOOST_REQUIRE(db.try_post([] {}));
    db.wait_idle();
    const support::gate held;
    support::fill(db, held);
    BOOST_TEST(!db.try_post([] {}));

    const boost::json::object all = json_at("/stats");
    const boost::json::value& first = all.at("pools").at(0);
    BOOST_TEST(first.at("name").as_string() == "db");
    BOOST_TEST(first.at("active").as_int64() == 1);
    BOOST_TEST(first.at("queued").as_int64() == 2);
    BOOST_TEST(first.at("pending_refusals").as_int64() == 0);
    BOOST_TEST(first.at("capacity").as_int64() == 2);
    BOOST_TEST(first.at("rejected").as_int64() == 1);
    BOOST_TEST(first.at("completed").as_int64() == 1);
    BOOST_TEST(first.at("run_time").at("count").as_int64() == 1);
    BOOST_TEST(first.at("run_time").at("buckets").as_array().size() ==
               all.at("bucket_bounds_seconds").as_array().size() + 1);
    BOOST_TEST(all.at("pools").at(1).at("capacity").is_null());
    BOOST_TEST(first.at("max_wait_seconds").is_null());
    BOOST_TEST(first.at("by_priority").as_array().empty());
    BOOST_TEST(first.at("busiest_tenants").as_array().empty());
}

BOOST_AUTO_TEST_CASE(statistics_have_priorities_and_the_busiest_tenants)
{
    spillway::pool db(small_pool("db", 8));
    const support::gate held;
    support::share_unevenly(db, held);

    const boost::json::value pool = json_at("/stats").at("pools").at(0);
    const boost::json::value& low = pool.at("by_priority").at(0);
    BOOST_TEST(low.at("priority").as_string() == "low");
    BOOST_TEST(low.at("queued").as_int64() == 8);
    BOOST_TEST(low.at("refused").as_int64() == 2);
    BOOST_TEST(low.at("queue_wait").at("count").as_int64() == 1);

    const boost::json::value& noisy = pool.at("busiest_tenants").at(0);
    BOOST_TEST(noisy.at("name").as_string() == "noisy");
    BOOST_TEST(noisy.at("queued").as_int64() == 8);
    BOOST_TEST(noisy.at("running").as_int64() == 1);
    BOOST_TEST(noisy.at("submitted").as_int64() == 11);
    BOOST_TEST(noisy.at("refused").as_int64() == 2);
    BOOST_TEST(noisy.at("queue_wait").at("count").as_int64() == 1);
    BOOST_TEST(pool.at("busiest_tenants").at(1).at("worker_seconds").as_double() > 0);
}

BOOST_AUTO_TEST_CASE(statistics_have_labels_and_the_oldest_tasks)
{
    spillway::pool db(small_pool("db"));
    const support::gate held;
    support::label_unevenly(db, held);

    const boost::json::value pool = json_at("/stats").at("pools").at(0);
    BOOST_TEST(pool.at("by_label").at(0).at("name") == "export");
    BOOST_TEST(pool.at("by_label").at(0).at("failed") == 1);
    BOOST_TEST(pool.at("by_label").at(1).at("refused") == 1);
    BOOST_TEST(pool.at("refused") == 1);

    const boost::json::value& oldest = pool.at("oldest_tasks").at(0);
    BOOST_TEST(oldest.at("label") == "export");
    BOOST_TEST(oldest.at("tenant") == "acme");
    BOOST_TEST(oldest.at("thread") == db.running().at(0).thread_number);
}

BOOST_AUTO_TEST_CASE(a_task_that_its_deadline_stops_was_not_refused)
{
    spillway::pool db(small_pool("db"));
    support::overrun_once(db);
    const boost::json::value pool = json_at("/stats").at("pools").at(0);
    BOOST_TEST(pool.at("interrupted") == 1);
    BOOST_TEST(pool.at("refused") == pool.at("submitted").as_int64() - 1);
}

BOOST_AUTO_TEST_CASE(a_tenants_name_of_any_bytes_is_valid_json)
{
    spillway::pool db(small_pool("db"));
    support::run_one_for_each(db, {std::string("<b>\"\0\xff", 6)});
    BOOST_TEST(json_at("/stats").at("pools").at(0).at("busiest_tenants").at(0).at("name") ==
               R"(<b>"\x00\xff)");
}

BOOST_AUTO_TEST_CASE(statistics_have_the_chosen_limit_the_bound_in_time_and_overruns)
{
    spillway::pool db(support::self_sizing_pool("db"));
    const boost::json::value idle = json_at("/stats").at("pools").at(0);
    BOOST_TEST(idle.at("thread_limit").as_int64() == 3);
    BOOST_TEST(idle.at("max_wait_seconds").as_double() == 90);

    support::overrun_once(db);
    BOOST_TEST(json_at("/stats").at("pools").at(0).at("overran").as_int64() == 1);
}

BOOST_AUTO_TEST_CASE(a_full_pool_is_healthy_and_a_closed_one_is_not)
{
    spillway::pool db(small_pool("db"));
    const support::gate held;
    support::fill(db, held);
    BOOST_TEST(ask(get("/health")).result_int() == 200U);
    BOOST_TEST(json_at("/health").at("healthy").as_bool());

    db.close();
    BOOST_TEST(ask(get("/health")).result_int() == 503U);
    BOOST_TEST(ask(get("/health")).body() == R"({"healthy":false,"unhealthy_pools":["db"]})");
}

BOOST_AUTO_TEST_CASE(the_prefix_and_the_meaning_of_health_can_be_chosen)
{
    const spillway::status_handlers status("/admin", [](const spillway::pool_snapshot& pool) {
        return pool.name != "db" || pool.stats.queued == 0;
    });

    spillway::pool db(small_pool("db"));
    BOOST_TEST(status(get("/admin/health")).value().result_int() == 200U);
    const support::gate held;
    support::fill(db, held);
    BOOST_TEST(status(get("/admin/health")).value().result_int() == 503U);

    for (const char* other : {"/", "/health", "/admin", "/admin/", "/admin/healthy",
                              "/administrator/health", "/admin/health/", "/x?/admin/health"})
        BOOST_TEST(!status(get(other)).has_value(), other);
    BOOST_CHECK_THROW(spillway::status_handlers("admin"), std::invalid_argument);
    BOOST_CHECK_THROW(spillway::status_handlers("/admin/"), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(names_stay_text)
{
    const std::string page_without_pools = ask(get("/pools")).body();
    spillway::pool markup(small_pool(support::hostile_name));
    const spillway::pool broken(small_pool("x\xff"));
    markup.close();

    const boost::json::object all = json_at("/stats");
    BOOST_TEST(all.at("pools").at(0).at("name").as_string() == support::hostile_name);
    BOOST_TEST(all.at("pools").at(1).at("name").as_string() == "x\xef\xbf\xbd");
    BOOST_TEST(json_at("/health").at("unhealthy_pools").at(0).as_string() == support::hostile_name);
    BOOST_TEST(ask(get("/stats"))["X-Content-Type-Options"] == "nosniff");
    BOOST_TEST(ask(get("/pools")).body() == page_without_pools);
}

BOOST_AUTO_TEST_CASE(the_page_is_self_contained_and_never_parses_text_as_markup)
{
    const auto page = ask(get("/pools"));
    BOOST_TEST(page[http::field::content_type] == "text/html; charset=utf-8");
    BOOST_TEST(page["Content-Security-Policy"].starts_with("default-src 'none'"));
    for (const char* banned : {"://", "src=", "innerHTML", "insertAdjacentHTML", "document.write"})
        BOOST_TEST(page.body().find(banned) == std::string::npos, banned);
}

BOOST_AUTO_TEST_CASE(statistics_have_the_policy_and_the_limits_on_time)
{
    const spillway::pool db(
        {.name = "db",
         .queue = spillway::bounded(4, spillway::wait_for_room_up_to(std::chrono::seconds(3))),
         .max_queue_time = std::chrono::seconds(2)});
    const spillway::pool unbounded(1);
    const boost::json::value pools = json_at("/stats").at("pools");
    BOOST_TEST(pools.at(0).at("when_full") == "wait_for_room_up_to");
    BOOST_TEST(pools.at(0).at("wait_limit_seconds").as_double() == 3);
    BOOST_TEST(pools.at(0).at("max_queue_time_seconds").as_double() == 2);
    for (const char* unset : {"when_full", "wait_limit_seconds", "max_queue_time_seconds"})
        BOOST_TEST(pools.at(1).at(unset).is_null(), unset);
}

// Handlers that look at the pools as often as they can, and clear an alert as soon as they may.
struct hasty_handlers
{
    explicit hasty_handlers(spillway::duration stuck_task = std::chrono::hours(1))
        : status("", {},
                 {.check_interval = std::chrono::milliseconds(1),
                  .thresholds = {.stuck_task = stuck_task, .clear_after = std::chrono::seconds(0)}})
    {
    }

    spillway::status_handlers status;

    boost::json::value first_pool(const std::string& target) const
    {
        return boost::json::parse(status(get(target)).value().body()).at("pools").at(0);
    }

    std::string history_target() const
    {
        return "/stats?history=" + std::to_string(first_pool("/stats").at("id").as_int64());
    }

    // The first pool, once it has a mark that starts so.
    boost::json::value await_mark(const char* start) const
    {
        const auto starts = [&](const boost::json::value& mark) {
            return mark.at("text").as_string().starts_with(start);
        };
        boost::json::value pool;
        BOOST_REQUIRE(support::eventually([&] {
            pool = first_pool(history_target());
            const boost::json::value* const marks = pool.as_object().if_contains("marks");
            return marks != nullptr && std::ranges::any_of(marks->as_array(), starts);
        }));
        return pool;
    }
};

BOOST_AUTO_TEST_CASE(history_marks_alerts_settings_and_closing)
{
    spillway::pool db(small_pool("db"));
    const hasty_handlers handlers;
    const support::gate held;
    support::fill(db, held);
    BOOST_TEST(!db.try_post([] {}));
    handlers.await_mark("refusals raised: 1 refused");
    BOOST_TEST(handlers.await_mark("refusals cleared").at("samples").as_array().size() >= 3U);
    db.reconfigure({.queue = spillway::bounded(5, spillway::discard)});
    handlers.await_mark("queue 2 to 5, when_full reject to discard");
    db.close();
    const boost::json::value pool = handlers.await_mark("closed");

    const std::int64_t since = pool.at("samples").at(1).at(0).as_int64();
    const boost::json::value later =
        handlers.first_pool(handlers.history_target() + ':' + std::to_string(since));
    BOOST_TEST(later.at("samples").at(0).at(0).as_int64() > since);
    BOOST_TEST(!handlers.first_pool("/stats").as_object().contains("samples"));
}

BOOST_AUTO_TEST_CASE(history_marks_a_pause_and_the_limits_that_change_live)
{
    spillway::pool db(small_pool("db"));
    const hasty_handlers handlers;
    db.pause();
    BOOST_TEST(handlers.await_mark("paused").at("paused") == true);
    db.reconfigure({.max_queue_time = std::chrono::seconds(2), .permits = 3, .max_waiting = 4});
    handlers.await_mark("max_queue_time none to 2s, permits 10000 to 3, max_waiting ");
    db.resume();
    handlers.await_mark("resumed");
}

BOOST_AUTO_TEST_CASE(a_stuck_tasks_label_of_any_bytes_is_valid_json)
{
    spillway::pool db(small_pool("db"));
    const hasty_handlers handlers(std::chrono::milliseconds(1));
    const support::gate held;
    BOOST_REQUIRE(
        db.try_post({spillway::label("<b>\"\n\xff"), spillway::tenant("\xfe")}, held.task()));
    const boost::json::value pool = handlers.await_mark("stuck_task raised: \"<b>");
    BOOST_TEST(pool.at("oldest_tasks").at(0).at("label") == R"(<b>"\x0a\xff)");
}

BOOST_AUTO_TEST_CASE(a_pool_that_takes_anothers_name_has_a_history_of_its_own)
{
    const hasty_handlers handlers;
    std::optional<spillway::pool> db(std::in_place, small_pool("db"));
    const std::string old_history = handlers.history_target();
    db.emplace(small_pool("db"));
    BOOST_TEST(handlers.history_target() != old_history);
    BOOST_TEST(!handlers.first_pool(old_history).as_object().contains("samples"));
}

BOOST_AUTO_TEST_CASE(handlers_with_the_default_options_share_one_history)
{
    const spillway::status_handlers kept;
    BOOST_TEST(json_at("/stats").at("run") == json_at("/stats").at("run"));
}

BOOST_AUTO_TEST_CASE(a_bad_query_or_option_is_refused)
{
    std::string most = "/stats?history=1";
    for (int id = 2; id <= 32; ++id)
        most += ',' + std::to_string(id);
    for (const std::string& good :
         {most, std::string("/stats?history="), std::string("/stats?a&history=9:-1&b=c")})
        BOOST_TEST(ask(get(good)).result_int() == 200U, good);
    for (const char* bad : {"x", "-1", "1:x", "1:2:3", "1,,2", "99999999999999999999"})
        BOOST_TEST(ask(get(std::string("/stats?history=") + bad)).result_int() == 400U, bad);
    BOOST_TEST(ask(get(most + ",33")).result_int() == 400U);

    BOOST_CHECK_THROW(
        spillway::status_handlers("", {}, {.check_interval = std::chrono::seconds(0)}),
        std::invalid_argument);
    BOOST_CHECK_THROW(spillway::status_handlers("", {}, {.thresholds = {.utilisation = 0}}),
                      std::invalid_argument);
}

// The sanitizers do not support a new thread in the child of a process that has several.
#if !defined(BOOST_USE_TSAN) && !defined(BOOST_USE_ASAN)
BOOST_AUTO_TEST_CASE(a_forked_child_keeps_a_history_of_its_own)
{
    spillway::pool db(small_pool("db"), spillway::held);
    std::optional<hasty_handlers> handlers(std::in_place);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        const std::string target = handlers->history_target();
        const auto samples = [&] {
            return handlers->first_pool(target).at("samples").as_array().size();
        };
        for (const std::size_t at_first = samples(); samples() == at_first;)
            std::this_thread::yield();
        handlers.reset();
        _exit(0);
    }
    int status = -1;
    BOOST_TEST(waitpid(child, &status, 0) == child);
    BOOST_TEST(status == 0);
}
#endif

BOOST_AUTO_TEST_CASE(only_get_and_head_are_allowed)
{
    for (const char* path : {"/metrics", "/health", "/stats", "/pools"}) {
        const auto head = ask({http::verb::head, path, 11});
        BOOST_TEST(head.body().empty());
        BOOST_TEST(head[http::field::content_length] ==
                   std::to_string(ask(get(path)).body().size()));

        const auto post = ask({http::verb::post, path, 11});
        BOOST_TEST(post.result_int() == 405U);
        BOOST_TEST(post[http::field::allow] == "GET, HEAD");
    }
}

BOOST_AUTO_TEST_CASE(the_reply_follows_the_requests_version_and_keep_alive)
{
    BOOST_TEST(ask(get("/health")).keep_alive());
    const auto old = ask({http::verb::get, "/health", 10});
    BOOST_TEST(old.version() == 10U);
    BOOST_TEST(!old.keep_alive());
}

BOOST_AUTO_TEST_SUITE_END()
