// SPDX-License-Identifier: BSL-1.0

// examples/server, as a real process on real sockets.

#include "process.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/json/parse.hpp>

#include <deque>

#include <sys/resource.h>

BOOST_AUTO_TEST_SUITE(example_server)

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using response = http::response<http::string_body>;
using support::eventually;
using support::server_process;
using arguments = std::vector<std::string>;

const std::string far_deadline = "--deadline-ms=600000";
const arguments any_port{"--port=0", far_deadline};
const arguments shared{"--port=0", far_deadline, "--shared=3"};

// A slow pool of one thread and one place in the queue.
std::string tiny_pools(const std::string& more = "")
{
    return "[cpu]\nqueue = 1\nwhen_full = reject\n"
           "[slow]\ncore_threads = 1\nqueue = 1\nwhen_full = reject\n" +
           more;
}

// A slow pool that holds 48 requests, however long they wait.
const std::string roomy_pools = "[cpu]\nqueue = 1\nwhen_full = reject\n"
                                "[slow]\ncore_threads = 16\nqueue = 32\nwhen_full = reject\n";

std::string get_text(const std::string& target, const std::string& headers = "")
{
    return "GET " + target + " HTTP/1.1\r\nHost: test\r\n" + headers + "\r\n";
}

std::string repeated(const std::string& text, std::size_t times)
{
    std::string all;
    while (times-- > 0)
        all += text;
    return all;
}

class client
{
public:
    explicit client(const server_process& server)
    {
        socket_.connect({asio::ip::address_v4::loopback(), server.port()});
    }

    client& send(const std::string& bytes)
    {
        asio::write(socket_, asio::buffer(bytes));
        return *this;
    }

    response receive(bool has_body = true)
    {
        http::response_parser<http::string_body> parser;
        parser.skip(!has_body);
        http::read(socket_, buffer_, parser);
        return parser.release();
    }

    response get(const std::string& target, const std::string& headers = "")
    {
        return send(get_text(target, headers)).receive();
    }

    /// Waits until the server closes the connection, and returns false if it says more first.
    bool is_closed()
    {
        boost::system::error_code error;
        socket_.read_some(buffer_.prepare(1), error);
        return buffer_.size() == 0 && error == asio::error::eof;
    }

    void stop_sending() { socket_.shutdown(tcp::socket::shutdown_send); }

    void reset()
    {
        socket_.set_option(tcp::socket::linger(true, 0));
        socket_.close();
    }

    bool has_reply() const { return socket_.available() > 0; }

private:
    asio::io_context io_;
    tcp::socket socket_{io_};
    boost::beast::flat_buffer buffer_;
};

std::int64_t statistic(const server_process& server, const char* pool, const char* field)
{
    const boost::json::value all = boost::json::parse(client(server).get("/stats").body());
    for (const boost::json::value& each : all.at("pools").as_array()) {
        if (each.at("name").as_string() == pool)
            return each.at(field).as_int64();
    }
    throw std::out_of_range(pool);
}

void await_slow(const server_process& server, const char* field, std::int64_t value)
{
    BOOST_REQUIRE(eventually([&] { return statistic(server, "slow", field) == value; }));
}

BOOST_AUTO_TEST_CASE(both_modes_serve_the_same_routes)
{
    for (const arguments& mode : {any_port, shared}) {
        server_process server(mode);
        client user(server);
        BOOST_TEST(user.get("/fast").body() == "hello\n");
        BOOST_TEST(user.get("/slow?ms=1").body() == "r-2 waited 1 ms\n");
        BOOST_TEST(user.get("/cpu?n=1000").body() == "r-3 found 168 primes\n");
        BOOST_TEST(user.get("/cpu").body() == "r-4 found 9592 primes\n");
        BOOST_TEST(user.get("/nowhere").result_int() == 404U);
        BOOST_TEST(user.send("DELETE /fast HTTP/1.1\r\n\r\n").receive().result_int() == 405U);
        const response head = user.send("HEAD /fast HTTP/1.1\r\n\r\n").receive(false);
        BOOST_TEST(head[http::field::content_length] == "6");
        for (const char* path : {"/metrics", "/health", "/stats", "/pools"})
            BOOST_TEST(user.get(path).result_int() == 200U, path);
        BOOST_TEST(user.send("GET /fast HTTP/1.0\r\n\r\n").receive().version() == 10U);
        BOOST_TEST(user.is_closed());

        server.signal(SIGINT);
        BOOST_TEST(server.exit_code() == 0);
    }
}

BOOST_AUTO_TEST_CASE(each_route_runs_on_its_own_pool)
{
    const server_process server(any_port);
    client user(server);
    for (const char* target : {"/fast", "/slow?ms=0", "/cpu?n=9", "/cpu?n=9"})
        BOOST_TEST(user.get(target).result_int() == 200U);
    BOOST_TEST(statistic(server, "slow", "submitted") == 1);
    BOOST_TEST(statistic(server, "cpu", "submitted") == 2);
}

BOOST_AUTO_TEST_CASE(each_request_takes_its_own_id_to_the_worker)
{
    const server_process server(any_port, roomy_pools);
    std::deque<client> users;
    for (int i = 0; i < 20; ++i)
        users.emplace_back(server);
    for (int round = 0; round < 3; ++round) {
        const auto id = [&](std::size_t i) { return "id-" + std::to_string(i * 10 + round); };
        for (std::size_t i = 0; i < users.size(); ++i)
            users[i].send(get_text("/slow?ms=2", "X-Request-Id: " + id(i) + "\r\n"));
        for (std::size_t i = 0; i < users.size(); ++i) {
            const response reply = users[i].receive();
            BOOST_TEST(reply.body() == id(i) + " waited 2 ms\n");
            BOOST_TEST(reply["X-Request-Id"] == id(i));
        }
    }
    BOOST_TEST(users[0].get("/fast", "X-Request-Id: <b>\r\n")["X-Request-Id"] == "r-1");
    const std::string too_long = "X-Request-Id: " + std::string(65, 'a') + "\r\n";
    BOOST_TEST(users[0].get("/fast", too_long)["X-Request-Id"] == "r-2");
}

BOOST_AUTO_TEST_CASE(a_full_pool_answers_503_and_holds_up_no_other_route)
{
    const server_process server(any_port, tiny_pools());
    client running(server), queued(server), user(server);
    running.send(get_text("/slow?ms=60000"));
    queued.send(get_text("/slow?ms=60000"));
    await_slow(server, "queued", 1);

    const response refusal = user.get("/slow");
    BOOST_TEST(refusal.result_int() == 503U);
    BOOST_TEST(refusal[http::field::retry_after] == "1");
    for (const char* path : {"/fast", "/cpu?n=9", "/health"})
        BOOST_TEST(user.get(path).result_int() == 200U, path);
}

BOOST_AUTO_TEST_CASE(a_quiet_tenant_and_an_urgent_request_pass_a_noisy_tenant)
{
    const server_process server(any_port, "[cpu]\nqueue = 1\nwhen_full = reject\n"
                                          "[slow]\ncore_threads = 2\nreserved_threads = 1\n"
                                          "queue = 16\nwhen_full = reject\n");
    const std::string noisy = "X-Tenant: noisy\r\n";
    std::deque<client> flood;
    flood.emplace_back(server).send(get_text("/slow?ms=60000", noisy));
    await_slow(server, "active", 1);
    while (flood.size() < 17)
        flood.emplace_back(server).send(get_text("/slow?ms=60000", noisy));
    await_slow(server, "queued", 16);

    client user(server);
    BOOST_TEST(user.get("/slow?ms=0", noisy).result_int() == 503U);
    BOOST_TEST(user.get("/slow?ms=0", noisy + "X-Priority: High\r\n").result_int() == 200U);

    user.send(get_text("/slow?ms=0", "X-Tenant: quiet\r\n"));
    await_slow(server, "queued", 17);
    flood.pop_front(); // the one ordinary thread comes free, once
    BOOST_REQUIRE(eventually([&] { return user.has_reply(); }));
    BOOST_TEST(user.receive().result_int() == 200U);
    await_slow(server, "queued", 15);
    BOOST_TEST(statistic(server, "slow", "rejected") == 1);
}

BOOST_AUTO_TEST_CASE(a_bad_priority_or_tenant_gets_400_and_its_cause)
{
    const server_process server(any_port);
    client user(server);
    const std::string longest = "X-Tenant: " + std::string(1024, 'a');
    const std::pair<std::string, std::string> mistakes[] = {
        {"X-Priority: urgent", "X-Priority must be low, normal, high or critical"},
        {"X-Priority: high\r\nX-Priority: low", "X-Priority is given more than once"},
        {"X-Tenant: a\r\nx-tenant: b", "X-Tenant is given more than once"},
        {longest + 'a', "X-Tenant is longer than 1024 bytes"},
    };
    for (const auto& [headers, cause] : mistakes) {
        const response reply = user.get("/slow", headers + "\r\n");
        BOOST_TEST(reply.result_int() == 400U);
        BOOST_TEST(reply.body() == cause + '\n');
    }
    BOOST_TEST(statistic(server, "slow", "submitted") == 0);
    for (const char* target : {"/fast", "/slow?ms=0"})
        BOOST_TEST(user.get(target, longest + "\r\n").result_int() == 200U, target);
}

BOOST_AUTO_TEST_CASE(a_tenant_and_a_priority_end_with_their_request)
{
    const server_process server(any_port, roomy_pools);
    client user(server);
    for (const char* target : {"/fast", "/slow?ms=0"}) {
        BOOST_TEST(user.get(target, "X-Tenant: a\r\nX-Priority: low\r\n").result_int() == 200U);
        BOOST_TEST(user.get("/slow?ms=0").result_int() == 200U);
    }
    const boost::json::value slow = boost::json::parse(user.get("/stats").body()).at("pools").at(1);
    BOOST_TEST(slow.at("busiest_tenants").at(0).at("submitted").as_int64() == 1);
    BOOST_TEST(slow.at("by_priority").at(0).at("queue_wait").at("count").as_int64() == 1);
}

BOOST_AUTO_TEST_CASE(bad_queries_are_refused_before_any_work)
{
    const server_process server(any_port);
    client user(server);
    for (const char* query :
         {"ms=60001", "ms=-1", "ms=", "ms", "ms=1x", "n=1", "ms=1&ms=2", "ms=99999999999999999999"})
        BOOST_TEST(user.get(std::string("/slow?") + query).body() ==
                   "the query must be ms=0 to 60000\n");
    BOOST_TEST(user.get("/cpu?n=5000001").result_int() == 400U);
    BOOST_TEST(statistic(server, "slow", "submitted") == 0);
}

BOOST_AUTO_TEST_CASE(bad_requests_get_a_reason_and_lose_their_connection)
{
    const server_process server(any_port);
    const std::string filler(70'000, 'x');
    const std::pair<std::string, unsigned> cases[] = {
        {"\x16\x03\x01 not HTTP\r\n\r\n", 400},
        {"POST /fast HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;=\r\nx\r\n0\r\n\r\n", 400},
        {"POST /fast HTTP/1.1\r\nContent-Length: 70000\r\n\r\n" + filler, 413},
        {"POST /fast HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n11170\r\n" + filler, 413},
        {get_text("/fast", "Cookie: " + filler + "\r\n"), 431},
    };
    for (const auto& [bytes, status] : cases) {
        client user(server);
        BOOST_TEST(user.send(bytes).receive().result_int() == status);
        BOOST_TEST(user.is_closed());
    }
}

BOOST_AUTO_TEST_CASE(no_part_of_a_chunked_request_may_go_on_for_ever)
{
    const server_process server({"--port=0", "--timeout-ms=5000"});
    const std::string header = "POST /fast HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
    const std::pair<std::string, std::string> starts_and_repeats[] = {
        {"", "0"},                          // a chunk's size
        {"1;name=", "x"},                   // one extension
        {"1\r\nx\r\n1;name=", "x"},         // the same, of a later chunk
        {"1", ";name=value"},               // extensions
        {"1\r\nx\r\n0\r\nName: ", "x"},     // one field of the trailer
        {"0\r\n", "Name: value\r\n"},       // the trailer
        {"", "10\r\nsixteen bytes...\r\n"}, // chunks
    };
    for (const auto& [start, repeat] : starts_and_repeats) {
        client user(server);
        user.send(header + start + repeated(repeat, 100'000 / repeat.size()));
        const unsigned status = user.receive().result_int();
        BOOST_TEST((status == 413 || status == 431), start << repeat << " got " << status);
        BOOST_TEST(user.is_closed());
    }
}

BOOST_AUTO_TEST_CASE(a_body_and_a_pipeline_may_be_longer_than_the_read_buffer)
{
    constexpr std::size_t requests = 1000;
    const server_process server(any_port);
    client user(server);
    user.send("GET /fast HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n8000\r\n" +
              std::string(0x8000, 'x') + "\r\n0\r\nName: value\r\n\r\n");
    BOOST_TEST(user.receive().result_int() == 200U);
    user.send(repeated(get_text("/fast"), requests));
    for (std::size_t i = 0; i < requests; ++i)
        BOOST_REQUIRE(user.receive().result_int() == 200U);
}

BOOST_AUTO_TEST_CASE(silent_clients_time_out)
{
    const server_process server({"--port=0", "--timeout-ms=300"});
    client silent(server), stalled(server);
    stalled.send("GET /fa");
    BOOST_TEST(client(server).get("/slow?ms=400").result_int() == 200U); // it is not for work
    BOOST_TEST(silent.is_closed());
    BOOST_TEST(stalled.is_closed());
}

BOOST_AUTO_TEST_CASE(a_client_that_leaves_early_harms_nobody)
{
    server_process server(any_port);
    client(server).send(get_text("/slow?ms=60000") + get_text("/pools") + get_text("/pools"));
    await_slow(server, "submitted", 1);
    server.signal(SIGTERM);
    BOOST_TEST(server.exit_code() == 0);
    BOOST_TEST(server.output().find("error") == std::string::npos, server.output());
}

BOOST_AUTO_TEST_CASE(clients_that_hang_up_give_back_their_threads_and_places)
{
    const server_process server(any_port, roomy_pools);
    std::deque<client> departing;
    for (int i = 0; i < 48; ++i)
        departing.emplace_back(server).send(get_text("/slow?ms=60000"));
    await_slow(server, "queued", 32);
    client user(server);
    BOOST_TEST(user.get("/slow?ms=0").result_int() == 503U);

    departing.clear();
    await_slow(server, "active", 0);
    BOOST_TEST(statistic(server, "slow", "queued") == 0);
    BOOST_TEST(statistic(server, "slow", "completed") == 0);
    BOOST_TEST(user.get("/slow?ms=0").result_int() == 200U);
}

BOOST_AUTO_TEST_CASE(a_client_that_pipelines_has_not_hung_up)
{
    const server_process server(any_port, tiny_pools());
    for (const std::size_t requests : {1U, 1000U}) { // the latter fill the read buffer
        std::optional<client> holder(server);
        holder->send(get_text("/slow?ms=60000"));
        await_slow(server, "active", 1);
        client user(server);
        user.send(get_text("/slow?ms=0"));
        await_slow(server, "queued", 1);
        user.send(repeated(get_text("/fast"), requests));
        BOOST_TEST(statistic(server, "slow", "queued") == 1);

        holder.reset();
        BOOST_TEST(user.receive().body().ends_with(" waited 0 ms\n"));
        for (std::size_t i = 0; i < requests; ++i)
            BOOST_REQUIRE(user.receive().body() == "hello\n");
        await_slow(server, "active", 0);
    }
}

BOOST_AUTO_TEST_CASE(a_reset_is_seen_behind_a_pipeline_that_fills_the_read_buffer)
{
    const server_process server(any_port, tiny_pools());
    client user(server);
    user.send(get_text("/slow?ms=60000") + repeated(get_text("/fast"), 1000));
    await_slow(server, "active", 1);
    user.reset();
    await_slow(server, "active", 0);
}

BOOST_AUTO_TEST_CASE(a_client_that_stops_sending_gets_only_the_answers_that_need_no_wait)
{
    const server_process server(any_port);
    for (int i = 0; i < 50; ++i) {
        client user(server);
        user.send(get_text("/fast") + get_text("/health") + get_text("/slow?ms=60000"))
            .stop_sending();
        BOOST_TEST(user.receive().result_int() == 200U);
        BOOST_TEST(user.receive().result_int() == 200U);
        BOOST_TEST(user.is_closed());
        await_slow(server, "active", 0);
    }
}

BOOST_AUTO_TEST_CASE(a_client_that_has_hung_up_does_not_keep_its_connection)
{
    const server_process server({"--port=0", "--max-connections=1", "--timeout-ms=600000"});
    for (int i = 0; i < 50; ++i) {
        BOOST_REQUIRE(eventually([&] { // the last one's place may not be free yet
            client user(server);
            user.send(get_text("/fast") + "GET /fa").stop_sending();
            return user.receive().result_int() == 200U;
        }));
    }
}

BOOST_AUTO_TEST_CASE(a_request_past_its_deadline_gets_504_and_its_work_stops)
{
    const server_process server({"--port=0", "--deadline-ms=500"}, tiny_pools());
    client first(server), second(server); // one of them has to queue
    for (client* each : {&first, &second})
        each->send(get_text("/slow?ms=60000", "X-Request-Id: late\r\n"));
    for (client* each : {&first, &second}) {
        const response reply = each->receive();
        BOOST_TEST(reply.result_int() == 504U);
        BOOST_TEST(reply["X-Request-Id"] == "late");
    }
    await_slow(server, "active", 0);
    BOOST_TEST(statistic(server, "slow", "overran") >= 1);
    BOOST_TEST(first.get("/slow?ms=0").result_int() == 200U); // each has a deadline of its own
}

BOOST_AUTO_TEST_CASE(each_kind_of_work_has_a_label)
{
    const server_process server(any_port);
    for (const char* target : {"/slow?ms=0", "/search?ms=0", "/export?ms=0", "/cpu?n=9"})
        BOOST_TEST(client(server).get(target).result_int() == 200U);
    const std::string metrics = client(server).get("/metrics").body();
    for (const std::string series :
         {R"(name="slow",label="query")", R"(name="slow",label="search")",
          R"(name="slow",label="export")", R"(name="cpu",label="primes")"})
        BOOST_TEST(metrics.find("started_tasks_total{" + series + "} 1\n") != std::string::npos,
                   series);
}

BOOST_AUTO_TEST_CASE(the_usual_slow_pool_sizes_itself_and_logs_why)
{
    const server_process server(any_port);
    BOOST_TEST(statistic(server, "slow", "thread_limit") == 1);
    std::deque<client> users;
    BOOST_REQUIRE(eventually([&] {
        while (users.size() < 8)
            users.emplace_back(server).send(get_text("/slow?ms=20"));
        users.front().receive();
        users.pop_front();
        return statistic(server, "slow", "thread_limit") > 1;
    }));
    server.await_output("pool \"slow\": the thread limit moved from 1 to ");
}

BOOST_AUTO_TEST_CASE(a_connection_over_the_limit_gets_one_answer)
{
    const server_process server({"--port=0", "--max-connections=1"});
    std::optional<client> first(server);
    for (const auto& [target, status] : {std::pair{"/fast", 503U}, {"/health?x", 200U}}) {
        client over(server);
        BOOST_TEST(over.send(get_text(target) + get_text(target)).receive().result_int() == status);
        BOOST_TEST(over.is_closed());
    }
    BOOST_TEST(first->get("/fast").result_int() == 200U);
    first.reset();
    BOOST_TEST(eventually([&] { return client(server).get("/fast").result_int() == 200U; }));
}

BOOST_AUTO_TEST_CASE(it_recovers_from_running_out_of_file_descriptors)
{
    const server_process server(any_port);
    client early(server);
    BOOST_TEST(early.get("/fast").result_int() == 200U);
    rlimit usual{};
    BOOST_REQUIRE(::prlimit(server.id(), RLIMIT_NOFILE, nullptr, &usual) == 0);
    const rlimit none{0, usual.rlim_max};
    BOOST_REQUIRE(::prlimit(server.id(), RLIMIT_NOFILE, &none, nullptr) == 0);

    client late(server);
    late.send(get_text("/fast"));
    server.await_output("cannot accept: Too many open files");
    BOOST_TEST(early.get("/fast").result_int() == 200U);
    BOOST_REQUIRE(::prlimit(server.id(), RLIMIT_NOFILE, &usual, nullptr) == 0);
    BOOST_TEST(late.receive().result_int() == 200U);
}

BOOST_AUTO_TEST_CASE(sigterm_loses_no_request_that_has_begun_to_arrive)
{
    for (arguments mode : {any_port, shared}) {
        const bool has_pools = mode == any_port;
        mode.insert(mode.end(), {"--max-connections=4", "--notice-ms=0"});
        server_process server(mode, has_pools ? tiny_pools() : "");
        client idle(server), half_sent(server), working(server), pipelining(server);
        std::deque<client> spare;
        while (spare.size() < 64)
            spare.emplace_back(server);
        client in_backlog(server);
        BOOST_TEST(idle.get("/fast").keep_alive());
        half_sent.send("GET /cpu?n=9 HT");
        working.send(get_text("/slow?ms=400"));
        pipelining.send(get_text("/slow?ms=400") + get_text("/fast"));
        in_backlog.send(get_text("/health")); // answered even if a spare place comes free first
        server.signal(SIGTERM);

        BOOST_TEST(idle.is_closed());
        BOOST_CHECK_THROW(client{server}, boost::system::system_error);
        const response last = half_sent.send("TP/1.1\r\n\r\n").receive();
        BOOST_TEST(last.result_int() == 200U);
        BOOST_TEST(!last.keep_alive());
        for (client* each : {&working, &pipelining, &pipelining})
            BOOST_TEST(each->receive().result_int() == 200U);
        BOOST_TEST(in_backlog.receive().body().find("healthy") != std::string::npos);
        BOOST_TEST(server.exit_code() == 0);
    }
}

BOOST_AUTO_TEST_CASE(work_that_outlasts_the_grace_period_is_stopped)
{
    server_process server({"--port=0", far_deadline, "--notice-ms=0", "--grace-ms=50"},
                          tiny_pools());
    client running(server), queued(server);
    running.send(get_text("/slow?ms=60000"));
    queued.send(get_text("/slow?ms=60000"));
    await_slow(server, "queued", 1);
    server.signal(SIGTERM);
    BOOST_TEST(server.exit_code() == 1);
    BOOST_TEST(running.is_closed());
}

BOOST_AUTO_TEST_CASE(sighup_applies_a_good_file_and_refuses_a_bad_one)
{
    const server_process server(any_port, tiny_pools());
    client running(server), queued(server);
    running.send(get_text("/slow?ms=60000"));
    await_slow(server, "active", 1);
    queued.send(get_text("/slow?ms=0"));
    await_slow(server, "queued", 1);

    server.write_config(tiny_pools("max_threads = many\n"));
    server.signal(SIGHUP);
    server.await_output("not reloaded");
    server.await_output("max_threads");
    BOOST_TEST(statistic(server, "slow", "max_threads") == 1);

    server.write_config("[cpu]\nqueue = 1\nwhen_full = reject\n"
                        "[slow]\ncore_threads = 2\nqueue = 1\nwhen_full = reject\n");
    server.signal(SIGHUP);
    BOOST_TEST(queued.receive().result_int() == 200U);
    BOOST_TEST(statistic(server, "slow", "max_threads") == 2);
}

BOOST_AUTO_TEST_CASE(a_bad_start_names_its_cause)
{
    const server_process first(any_port);
    const std::pair<arguments, std::string> cases[] = {
        {{"--port=65536"}, "--port is 65536"},
        {{"--port=http"}, "--port"},
        {{"--port=" + std::to_string(first.port())}, "Address already in use"},
        {{"--address=here"}, "\"here\""},
        {{"--deadline-ms=0"}, "--deadline-ms is 0"},
        {{"--notice-ms=-1"}, "--notice-ms is -1"},
        {{"--shared=0"}, "--shared is 0"},
        {{"--shared=1", "--config=x"}, "takes no --config"},
        {{"--config=/no/such/file"}, "/no/such/file"},
        {{"--colour"}, "--colour"},
        {{"8080"}, "positional"},
    };
    for (const auto& [given, cause] : cases) {
        server_process server(given);
        BOOST_TEST(server.exit_code() == 2);
        server.await_output(cause);
    }
    server_process no_cpu_pool(any_port, "[slow]\nqueue = unbounded\n");
    BOOST_TEST(no_cpu_pool.exit_code() == 2);
    no_cpu_pool.await_output("cpu");
}

BOOST_AUTO_TEST_SUITE_END()
