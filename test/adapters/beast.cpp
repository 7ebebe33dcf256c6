// SPDX-License-Identifier: BSL-1.0

#include "support/named_pools.hpp"
#include "support/pools.hpp"

#include <spillway/beast.hpp>

#include <boost/json/parse.hpp>
#include <boost/test/unit_test.hpp>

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
