// SPDX-License-Identifier: BSL-1.0
//
// The program that measures Spillway, and the workloads that only Spillway can run.
#include "allocations.hpp"
#include "backlog.hpp"
#include "pool_life.hpp"
#include "spillway_peer.hpp"

#include <spillway/prometheus.hpp>
#include <spillway/spillway.hpp>

#include <latch>
#include <list>

namespace {

using namespace bench;

spillway::context_slot<std::size_t> request_weight;

void backlog(const settings& s, spillway_peer& peer)
{
    const auto fill = [&] {
        for (std::size_t i = 0; i < s.items; ++i)
            require(peer.pool->try_post(empty_task<>{}), "the queue is too short");
    };
    pile_up(s, peer, fill, [&] { tally::wait_for(s.items); });
}

// The strands are made as they are needed, so that they count in the time and the memory.
void strand_backlog(const settings& s, spillway_peer& peer)
{
    std::vector<spillway::strand> strands;
    strands.reserve(s.distinct);
    const auto fill = [&] {
        for (std::size_t i = 0; i < s.items; ++i) {
            if (i < s.distinct)
                strands.emplace_back(*peer.pool);
            asio::post(strands[i % s.distinct], empty_task<>{});
        }
    };
    pile_up(s, peer, fill, [&] { tally::wait_for(s.items); });
}

void suspended_producers(const settings& s, spillway_peer& peer)
{
    asio::io_context home(1);
    const auto fill = [&] {
        for (std::size_t i = 0; i < s.items; ++i)
            asio::co_spawn(home, call_loop([&] { return peer.async_submit(); }, 1), asio::detached);
        home.poll();
    };
    pile_up(s, peer, fill, [&] {
        home.run();
        tally::wait_for(s.items);
    });
}

// Cancels from the middle outwards, which is the worst order for a search from either end.
void cancellation(const settings& s, spillway_peer& peer)
{
    std::vector<decltype(peer.pool->submit(empty_task<>{}))> futures;
    futures.reserve(s.items);
    const auto fill_and_cancel = [&] {
        for (std::size_t i = 0; i < s.items; ++i)
            futures.push_back(peer.pool->submit(empty_task<>{}));
        for (std::size_t i = 0; i < s.items; ++i)
            futures[i % 2 == 0 ? (s.items + i) / 2 : (s.items - i) / 2].cancel();
    };
    // The tally expects none of the tasks, so one that does run fails the case.
    pile_up(s, peer, fill_and_cancel, [&] { peer.pool->wait_idle(); });
}

void scrape(const settings& s)
{
    std::list<spillway::pool> pools;
    for (std::size_t i = 0; i < s.items; ++i) {
        spillway::options options = options_for(s);
        options.name += std::to_string(i);
        asio::post(pools.emplace_back(std::move(options)), empty_task<>{});
    }
    tally::wait_for(s.items);
    const nanoseconds each = time_each(s, [&](std::size_t n) {
        for (; n > 0; --n)
            tally::add(spillway::prometheus_text().find(pools.back().name()) != std::string::npos);
    });
    report_per(s.items, "time", each);
}

// The queue is filled once beforehand, so that its storage has reached the steady state.
template <class Post>
void allocations(const settings& s, spillway_peer& peer, Post post)
{
    const auto post_many = [&](std::size_t n) {
        while (n-- > 0)
            post(empty_task<48>{});
    };
    {
        const blockade blocked(s, peer);
        post_many(s.capacity);
    }
    post_many(s.items);
    tally::wait_for(s.capacity + s.items);
    const std::size_t count = count_allocations([&] {
        post_many(s.items);
        tally::wait_for(s.items);
    });
    report("allocations", static_cast<double>(count) / static_cast<double>(s.items));
}

// The task counts what it finds in the slot, which proves that the context came along.
template <class Post>
void flood_with_context(const settings& s, Post post)
{
    flood_by(s, [&](std::size_t n) {
        request_weight.with(std::size_t{1}, [&] {
            while (n-- > 0)
                post([] { tally::add(*request_weight.get()); });
        });
    });
}

template <class Look, class Post>
void watched_flood(const settings& s, Look look, Post post)
{
    const std::jthread watcher([&](const std::stop_token& token) {
        for (; !token.stop_requested(); std::this_thread::sleep_for(1ms))
            static_cast<void>(look());
    });
    flood(s, post);
}

// The time is for each task that is listed.
void list_running(const settings& s, spillway::pool& pool)
{
    std::latch started(static_cast<std::ptrdiff_t>(s.workers)), released(1);
    for (std::size_t i = 0; i < s.workers; ++i) {
        pool.submit(spillway::label("stuck"), [&] {
            started.count_down();
            released.wait();
        });
    }
    started.wait();
    flood_by(s, [&](std::size_t n) {
        for (std::size_t left = n; left > 0; left -= std::min(left, s.workers))
            require(pool.running().size() == s.workers, "a running task is not listed");
        tally::add(n);
    });
    released.count_down();
    pool.wait_idle();
}

bool run_on_pool_from_options(const settings& s)
{
    spillway::pool pool(options_for(s));
    spillway_peer peer{{pool.get_executor()}, &pool};
    const auto post = [&](auto task) { peer.post(task); };
    const auto try_post = [&](auto task) { peer.try_until_taken(task); };

    if (run_scopes(s, peer) || run_call_options(s, peer) || run_parallel(s, peer))
        return true;
    if (s.workload == "try_flood")
        flood(s, try_post);
    else if (s.workload == "try_chain")
        branch_out<1>(s, peer, try_post);
    else if (s.workload == "asio_strand")
        flood(s, peer.asio_peer::strand());
    else if (s.workload == "context_flood")
        flood_with_context(s, [&](auto task) { peer.post(spillway::bind_context(task)); });
    else if (s.workload == "context_try_flood")
        flood_with_context(s, try_post);
    else if (s.workload == "context_yield")
        yield_loops(s, peer,
                    [](auto loop) { return request_weight.with(std::size_t{1}, std::move(loop)); });
    else if (s.workload == "watched_flood")
        watched_flood(s, [&] { return pool.stats(); }, post);
    else if (s.workload == "listed_flood")
        watched_flood(s, [&] { return pool.running(); }, try_post);
    else if (s.workload == "running")
        list_running(s, pool);
    else if (s.workload == "post_allocations")
        allocations(s, peer, post);
    else if (s.workload == "try_post_allocations")
        allocations(s, peer, try_post);
    else if (s.workload == "backlog")
        backlog(s, peer);
    else if (s.workload == "strand_backlog")
        strand_backlog(s, peer);
    else if (s.workload == "suspended")
        suspended_producers(s, peer);
    else if (s.workload == "cancel")
        cancellation(s, peer);
    else if (s.workload == "scrape")
        scrape(s);
    else
        return run_asio_workload(s, peer);
    return true;
}

bool run_on_held_pool(const settings& s)
{
    spillway::pool pool(s.workers, spillway::held);
    const auto work = asio::make_work_guard(pool);
    const std::jthread runner([&pool](const std::stop_token& token) {
        const std::stop_callback stop(token, [&pool] { pool.stop(); });
        pool.run();
    });
    return run_asio_workload(s, spillway_peer{{pool.get_executor()}, &pool});
}

bool run(const settings& s)
{
    if (s.peer == "spillway_held")
        return run_on_held_pool(s);
    if (run_sharing<spillway_sharing_peer>(s))
        return true;
    if (s.workload == "pool_life")
        return time_pool_lives<spillway::pool>(s, s.workers);
    if (s.workload == "bounded_pool_life")
        return time_pool_lives<spillway::pool>(
            s, spillway::options{.core_threads = s.workers, .queue = queue_for(s)});
    if (s.workload != "http" && s.workload != "echo")
        return run_on_pool_from_options(s);
    spillway::pool pool(s.workers);
    asio::io_context& io = pool;
    return s.peer == "spillway_as_io_context" ? run_server(s, io.get_executor())
                                              : run_server(s, pool.get_executor());
}

} // namespace

int main(int argc, char** argv)
{
    return run_case(argc, argv, run);
}
