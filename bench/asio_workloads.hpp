// SPDX-License-Identifier: BSL-1.0
//
// The workloads that need an Asio executor.
#pragma once

#include "servers.hpp"
#include "workloads.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <functional>

namespace bench {

namespace asio = boost::asio;

// The work of a round trip. Its result goes to the tally, which proves that it came back.
constexpr auto one = [] { return std::size_t{1}; };

inline asio::awaitable<std::size_t> coroutine_of_one()
{
    co_return one();
}

// A peer that does everything in Asio's own way.
template <class Executor>
struct asio_peer
{
    Executor executor;

    template <class Task>
    void post(Task task)
    {
        asio::post(executor, std::move(task));
    }

    auto strand()
    {
        return [strand = asio::make_strand(executor)](auto task) {
            asio::post(strand, std::move(task));
        };
    }

    auto submit() { return asio::post(executor, asio::use_future(one)); }
    auto async_submit() { return async_spawn(); }
    auto async_spawn() { return asio::co_spawn(executor, coroutine_of_one(), asio::use_awaitable); }
};

template <class Executor>
asio::awaitable<void> yield_loop(Executor executor, std::size_t n)
{
    while (n-- > 0) {
        co_await asio::post(executor, asio::use_awaitable);
        tally::add();
    }
}

template <class Peer, class Wrap>
void yield_loops(const settings& s, const Peer& peer, Wrap wrap)
{
    time_tasks(s, [&](std::size_t n) {
        for (std::size_t i = 0; i < s.producers; ++i)
            asio::co_spawn(peer.executor, wrap(yield_loop(peer.executor, n)), asio::detached);
    });
}

template <class Call>
asio::awaitable<void> call_loop(Call call, std::size_t n)
{
    while (n-- > 0)
        tally::add(co_await call());
}

// Each producer is a coroutine on this thread's io_context, which awaits one call after another.
template <class Call, class Wrap = std::identity>
void await_calls(const settings& s, Call call, Wrap wrap = {})
{
    time_tasks(s, [&](std::size_t n) {
        asio::io_context home(1);
        for (std::size_t i = 0; i < s.producers; ++i)
            asio::co_spawn(home, wrap(call_loop(call, n)), asio::detached);
        home.run();
    });
}

// The same, but the coroutines are on the pool.
template <class Executor, class Call>
void await_calls_on(const settings& s, const Executor& executor, Call call)
{
    time_tasks(s, [&](std::size_t n) {
        for (std::size_t i = 0; i < s.producers; ++i)
            asio::co_spawn(executor, call_loop(call, n), asio::detached);
    });
}

// While I/O is pending, a lone worker keeps its posts in order with the completions.
template <class Peer>
void chain_beside_io(const settings& s, Peer& peer)
{
    asio::steady_timer timer(peer.executor, 1h);
    timer.async_wait(asio::detached);
    branch_out<1>(s, peer, [&](auto task) { asio::post(peer.executor, std::move(task)); });
}

// Calls that each follow a rest, which is not timed.
template <class Peer>
void spaced_calls(const settings& s, Peer& peer)
{
    nanoseconds total{};
    std::size_t calls = 0;
    for (const auto end = clock::now() + s.time_box(); clock::now() < end; ++calls) {
        total += timed([&] { tally::add(peer.submit().get()); });
        std::this_thread::sleep_for(std::chrono::microseconds(s.gap_us));
    }
    tally::wait_for(calls);
    report_per(calls, "time", total);
}

// Each producer waits for a timer that is always due.
template <class Executor>
asio::awaitable<void> timer_loop(Executor executor, std::size_t n)
{
    for (asio::steady_timer timer(executor, clock::time_point()); n > 0; --n) {
        co_await timer.async_wait(asio::use_awaitable);
        tally::add();
    }
}

template <class Executor>
asio::awaitable<void> channel_loop(Executor executor, std::size_t n)
{
    using channel = asio::experimental::channel<void(boost::system::error_code)>;
    const auto pipe = std::make_shared<channel>(executor);
    const auto send = [pipe, n]() -> asio::awaitable<void> {
        for (std::size_t i = 0; i < n; ++i)
            co_await pipe->async_send({}, asio::use_awaitable);
    };
    asio::co_spawn(executor, send, asio::detached);
    while (n-- > 0) {
        co_await pipe->async_receive(asio::use_awaitable);
        tally::add();
    }
}

template <class Executor, class Loop>
void loops_beside_io(const settings& s, const Executor& executor, Loop loop)
{
    asio::steady_timer timer(executor, 1h);
    timer.async_wait(asio::detached);
    time_tasks(s, [&](std::size_t n) {
        for (std::size_t i = 0; i < s.producers; ++i)
            asio::co_spawn(executor, loop(executor, n), asio::detached);
    });
}

// `is_pending` keeps a second timer waiting throughout.
template <class Peer>
void flood_after_io(const settings& s, Peer& peer, bool is_pending)
{
    asio::steady_timer first(peer.executor, 1ms), second(peer.executor, 1h);
    first.async_wait(asio::use_future).get();
    if (is_pending)
        second.async_wait(asio::detached);
    flood(s, [&](auto task) { peer.post(task); });
}

template <class Peer>
bool run_asio_workload(const settings& s, Peer peer)
{
    const auto executor = peer.executor;
    const asio::any_io_executor erased = executor;
    const auto post_erased = [&](auto task) { asio::post(erased, std::move(task)); };

    if (s.workload == "any_flood")
        flood(s, post_erased);
    else if (s.workload == "any_chain")
        branch_out<1>(s, peer, post_erased);
    else if (s.workload == "defer_chain")
        branch_out<1>(s, peer, [&](auto task) { asio::defer(executor, std::move(task)); });
    else if (s.workload == "chain_beside_io")
        chain_beside_io(s, peer);
    else if (s.workload == "timers_beside_io")
        loops_beside_io(s, executor, timer_loop<decltype(peer.executor)>);
    else if (s.workload == "channels_beside_io")
        loops_beside_io(s, executor, channel_loop<decltype(peer.executor)>);
    else if (s.workload == "flood_after_io" || s.workload == "flood_beside_io")
        flood_after_io(s, peer, s.workload == "flood_beside_io");
    else if (s.workload == "yield")
        yield_loops(s, peer, std::identity());
    else if (s.workload == "submit" && s.gap_us > 0)
        spaced_calls(s, peer);
    else if (s.workload == "submit")
        flood_by(s, [&](std::size_t n) {
            while (n-- > 0)
                tally::add(peer.submit().get());
        });
    else if (s.workload == "async_submit")
        await_calls(s, [&] { return peer.async_submit(); });
    else if (s.workload == "async_spawn")
        await_calls(s, [&] { return peer.async_spawn(); });
    else if (s.workload == "nested_spawn")
        await_calls_on(s, executor, [&] { return peer.async_spawn(); });
    else
        return run_server(s, erased) || run_workload(s, peer);
    return true;
}

} // namespace bench
