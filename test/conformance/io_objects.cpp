// SPDX-License-Identifier: BSL-1.0

// What every group of threads does with sockets, timers, resolvers, signals, files and SSL streams.

#include "support/groups.hpp"
#include "support/pools.hpp"

#include <boost/asio.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/test/unit_test.hpp>

#ifdef BOOST_ASIO_SEPARATE_COMPILATION
#include <boost/asio/ssl/impl/src.hpp>
#endif

#include <atomic>
#include <csignal>
#include <future>
#include <list>
#include <random>

#include <sys/mman.h>

BOOST_AUTO_TEST_SUITE(conforming_io)

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

// A handler of one type, so that each operation is compiled once.
using callback = std::function<void()>;
struct ignoring_results
{
    void operator()(const auto&...) const { function(); }
    callback function;
};

const tcp::endpoint any_loopback_port(asio::ip::address_v4::loopback(), 0);

struct connection
{
    template <class Context>
    explicit connection(Context& context) : client(context), server(context)
    {
        tcp::acceptor acceptor(context, any_loopback_port);
        client.connect(acceptor.local_endpoint());
        acceptor.accept(server);
    }

    tcp::socket client, server;
};

CONFORMANCE_CASE(every_kind_of_completion_runs_side_by_side, every_group, start)
{
    const auto [context, join] = start(5);
    const support::gate held;
    const ignoring_results blocks{held.task()};

    asio::steady_timer timer(*context, 1ms);
    timer.async_wait(blocks);

    connection link(*context);
    link.server.async_wait(tcp::socket::wait_read, blocks);
    link.client.send(asio::buffer("x"));

    tcp::acceptor acceptor(asio::make_strand(*context), any_loopback_port);
    acceptor.async_accept(blocks);
    tcp::socket caller(*context);
    caller.connect(acceptor.local_endpoint());

    tcp::resolver resolver(*context);
    resolver.async_resolve("127.0.0.1", "80",
                           tcp::resolver::numeric_host | tcp::resolver::numeric_service, blocks);

    asio::signal_set signals(*context, SIGUSR1);
    signals.async_wait(blocks);
    BOOST_TEST(std::raise(SIGUSR1) == 0);

    BOOST_TEST(held.await(5));
    held.open();
    join();
}

// Sends a byte to and fro, for as long as `goes_on` says.
asio::awaitable<void> rally(connection& link, std::function<bool()> goes_on)
{
    char ball = 'o';
    while (goes_on()) {
        co_await link.client.async_send(asio::buffer(&ball, 1), asio::use_awaitable);
        co_await link.server.async_receive(asio::buffer(&ball, 1), asio::use_awaitable);
        std::swap(link.client, link.server);
    }
}

std::future<void> start_rally(connection& link, std::function<bool()> goes_on)
{
    return asio::co_spawn(link.client.get_executor(), rally(link, std::move(goes_on)),
                          asio::use_future);
}

bool finishes(const std::future<void>& result)
{
    return result.wait_for(support::patience) == std::future_status::ready;
}

CONFORMANCE_CASE(a_blocked_completion_holds_up_nothing, every_group, start)
{
    const auto [context, join] = start(2);
    const support::gate held;
    asio::steady_timer timer(*context, 0s);
    timer.async_wait(ignoring_results{held.task()});
    BOOST_REQUIRE(held.await(1));
    connection link(*context);
    BOOST_TEST(finishes(start_rally(link, [left = 200]() mutable { return --left > 0; })));
    held.open();
    join();
}

void post_for_ever(const asio::any_io_executor& executor, const std::atomic<bool>& over)
{
    if (!over)
        asio::post(executor, [executor, &over] { post_for_ever(executor, over); });
}

CONFORMANCE_CASE(a_flood_of_handlers_does_not_starve_io, every_group, start)
{
    for (const std::size_t threads : {1, 2}) {
        std::atomic<bool> over = false;
        const auto [context, join] = start(threads);
        for (int i = 0; i < 8; ++i)
            post_for_ever(context->get_executor(), over);
        connection link(*context);
        BOOST_TEST(finishes(start_rally(link, [left = 20]() mutable { return --left > 0; })));
        over = true;
        join();
    }
}

CONFORMANCE_CASE(a_flood_of_io_does_not_starve_handlers, every_group, start)
{
    for (const std::size_t threads : {1, 2}) {
        std::atomic<int> strokes = 0, ran = 0;
        const auto [context, join] = start(threads);
        std::list<connection> links;
        for (int i = 0; i < 4; ++i)
            start_rally(links.emplace_back(*context), [&] { return ++strokes, ran < 20; });
        BOOST_TEST(support::eventually([&] { return strokes > 100; }));
        for (int i = 1; i <= 20; ++i) {
            asio::post(*context, [&] { ++ran; });
            BOOST_REQUIRE(support::eventually([&] { return ran == i; }));
        }
        join();
    }
}

// Each step posts or aborts up to three more, at random, and notes whether it ran in its turn.
struct random_steps
{
    void add_some()
    {
        for (auto more = 1 + random() % 3; more > 0 && added < 500; --more) {
            const ignoring_results step{[this, turn = added++] {
                in_turn += turn == ran++ ? 1 : 0;
                add_some();
            }};
            if (random() % 4 < aborts_in_four)
                asio::steady_timer(executor, 1h).async_wait(step);
            else
                asio::post(executor, step);
        }
    }

    asio::any_io_executor executor;
    unsigned aborts_in_four;
    std::minstd_rand random;
    int added = 0, ran = 0, in_turn = 0;
};

CONFORMANCE_CASE(one_thread_keeps_posts_and_aborted_operations_in_order, every_group, start)
{
    for (unsigned seed = 1; seed <= 30; ++seed) {
        const auto [context, join] = start(1);
        random_steps steps{context->get_executor(), 1 + seed % 3, std::minstd_rand(seed)};
        asio::post(*context, [&] { steps.add_some(); });
        join();
        BOOST_TEST(steps.in_turn == 500, "seed " << seed << ": " << steps.in_turn << " in turn");
    }
}

CONFORMANCE_CASE(the_order_is_kept_from_before_run, like_io_context, make)
{
    const auto context = make(1);
    asio::io_context& base = *context;
    for (unsigned seed = 1; seed <= 30; ++seed) {
        random_steps steps{context->get_executor(), 2, std::minstd_rand(seed)};
        for (int i = 0; i < 50; ++i)
            steps.add_some();
        context->run();
        BOOST_TEST(steps.in_turn == 500, "seed " << seed << ": " << steps.in_turn << " in turn");
        seed % 2 == 0 ? context->restart() : base.restart();
    }
}

CONFORMANCE_CASE(a_completion_does_not_overtake_a_backlog, every_group, start)
{
    int ran = 0, ran_before_completion = 0;
    const auto [context, join] = start(1);
    asio::post(*context, [&, executor = asio::any_io_executor(context->get_executor())] {
        for (int i = 0; i < 2000; ++i)
            asio::post(executor, [&] { ++ran; });
        asio::steady_timer(executor, 1h).async_wait(ignoring_results{[&] {
            ran_before_completion = ran;
        }});
    });
    join();
    BOOST_TEST(ran_before_completion == 2000);
}

CONFORMANCE_CASE(a_signal_handler_stops_a_server, every_group, start)
{
    const auto subject = start(2);
    auto& context = *subject.context;
    bool accepted = false;
    tcp::acceptor acceptor(context, any_loopback_port);
    acceptor.async_accept(ignoring_results{[&] { accepted = true; }});
    asio::signal_set signals(context, SIGUSR1);
    signals.async_wait(ignoring_results{[&] { context.stop(); }});
    BOOST_TEST(std::raise(SIGUSR1) == 0);
    subject.join();
    BOOST_TEST(!accepted);
}

CONFORMANCE_CASE(a_completion_goes_to_its_bound_executor, every_group, start)
{
    const auto source = start(1);
    const auto target = start(1);
    const auto executor = target.context->get_executor();
    error_code result;
    asio::steady_timer timer(*source.context, 1h);
    timer.async_wait(asio::bind_executor(executor, [&](error_code error) {
        if (executor.running_in_this_thread())
            result = error;
    }));
    asio::post(*source.context, [&] { timer.cancel(); });
    target.join();
    source.join();
    BOOST_TEST(result == asio::error::operation_aborted);
}

#ifdef BOOST_ASIO_HAS_FILE
asio::awaitable<std::string> write_and_read_back(asio::random_access_file& file, std::string text)
{
    co_await asio::async_write_at(file, 0, asio::buffer(text), asio::use_awaitable);
    std::string read(text.size(), ' ');
    co_await asio::async_read_at(file, 0, asio::buffer(read), asio::use_awaitable);
    co_return read;
}

// Files go through io_uring even where sockets go through epoll.
CONFORMANCE_CASE(a_file_is_served_beside_a_blocked_handler, every_group, start)
{
    const auto [context, join] = start(2);
    const support::gate held;
    asio::post(*context, held.task());
    BOOST_REQUIRE(held.await(1));
    asio::random_access_file file(*context, ::memfd_create("conformance", 0));
    auto read = asio::co_spawn(*context, write_and_read_back(file, "spillway"), asio::use_future);
    BOOST_TEST((read.wait_for(support::patience) == std::future_status::ready));
    held.open();
    join();
    BOOST_TEST(read.get() == "spillway");
}
#endif

// Anonymous key exchange needs no certificate.
asio::ssl::context anonymous_tls()
{
    asio::ssl::context tls(asio::ssl::context::tlsv12);
    BOOST_REQUIRE(SSL_CTX_set_cipher_list(tls.native_handle(), "AECDH:@SECLEVEL=0") == 1);
    return tls;
}

using secure_stream = asio::ssl::stream<tcp::socket&>;

asio::awaitable<void> transfer(secure_stream& stream, secure_stream::handshake_type role,
                               std::string& text)
{
    co_await stream.async_handshake(role, asio::use_awaitable);
    if (role == secure_stream::client)
        co_await asio::async_write(stream, asio::buffer(text), asio::use_awaitable);
    else
        co_await asio::async_read(stream, asio::buffer(text), asio::use_awaitable);
}

void check_secure_transfer(connection& link, const callback& join)
{
    auto tls = anonymous_tls();
    secure_stream client(link.client, tls), server(link.server, tls);
    std::string sent;
    for (int i = 0; i < 50'000; ++i)
        sent += std::to_string(i);
    std::string received(sent.size(), ' ');
    auto writing = asio::co_spawn(client.get_executor(),
                                  transfer(client, secure_stream::client, sent), asio::use_future);
    auto reading = asio::co_spawn(
        server.get_executor(), transfer(server, secure_stream::server, received), asio::use_future);
    join();
    writing.get();
    reading.get();
    BOOST_CHECK(received == sent);
}

CONFORMANCE_CASE(an_ssl_stream_carries_the_bytes, every_group, start)
{
    const auto [context, join] = start(2);
    connection link(*context);
    check_secure_transfer(link, join);
}

BOOST_AUTO_TEST_SUITE_END()
