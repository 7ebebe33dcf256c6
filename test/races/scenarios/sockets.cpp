// SPDX-License-Identifier: BSL-1.0

// Real sockets, whose readiness comes from the system's `epoll`.

#include "parts.hpp"

#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>

namespace races {
namespace {

/// A socket of the pool's or of its `io_context`'s, and the other end.
struct connection
{
    explicit connection(pool& owner)
        : ours(maybe() ? asio::any_io_executor(owner.get_executor())
                       : asio::any_io_executor(owner.io_context::get_executor())),
          theirs(owner)
    {
        asio::local::connect_pair(ours, theirs);
    }

    template <class Handler>
    void receive(Handler handler)
    {
        ours.async_receive(
            asio::buffer(&received, 1),
            [handler](boost::system::error_code error, std::size_t) mutable { handler(error); });
    }

    void send() { theirs.send(asio::buffer("!", 1)); }

    asio::local::stream_protocol::socket ours, theirs;
    char received = 0;
};

// No time passes, so the watchdog cannot make up for a missing poller.
const scenario socket_against_blocking_task("socket_against_blocking_task", [] {
    latch first_read, second_read;
    auto settings = sized(2, 2, spillway::unbounded());
    settings.prestart = true;
    pool workers(settings);
    connection link(workers);
    give(workers, [&] { link.receive([&](auto) { first_read.count_down(); }); });
    link.send();
    first_read.wait();
    maybe_let_workers_sleep();

    const std::jthread peer([&] { link.send(); });
    give(workers, [&] {
        link.receive([&](auto) { second_read.count_down(); });
        second_read.wait();
    });
    workers.join();
});

// As on a one-thread `io_context`, a post runs behind the handler that `cancel` has just aborted.
const scenario socket_against_cancel("socket_against_cancel", [] {
    int reads = 0, posts = 0;
    pool worker(1, spillway::held);
    connection link(worker);
    link.receive([&](boost::system::error_code error) {
        expect(!error || error == asio::error::operation_aborted, "the read failed");
        expect(!error || posts == 0, "a post overtook the aborted handler");
        ++reads;
    });
    asio::post(worker, [&] {
        link.ours.cancel();
        asio::post(worker, [&] { ++posts; });
    });
    const std::jthread peer([&] { link.send(); });
    worker.run();
    expect(reads == 1 && posts == 1, "run returned with work left");
});

} // namespace
} // namespace races
