// SPDX-License-Identifier: BSL-1.0

// The executor's properties, and what it does with a handler.

#include "support/counting_resource.hpp"
#include "support/scenarios.hpp"

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>

#include <memory_resource>

BOOST_AUTO_TEST_SUITE(pool_executor)

namespace asio = boost::asio;
namespace execution = asio::execution;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(each_property_can_be_required_and_queried)
{
    pool workers({.core_threads = 1, .max_threads = 3, .queue = synchronous(reject)});
    const auto plain = workers.get_executor();
    const auto check = [&](auto property, auto by_default, auto other) {
        const auto changed = asio::require(plain, other);
        BOOST_TEST((asio::query(plain, property) == by_default));
        BOOST_TEST((asio::query(changed, property) == other));
        BOOST_TEST((changed != plain));
        BOOST_TEST((asio::require(changed, by_default) == plain));
    };
    check(execution::blocking, execution::blocking.possibly, execution::blocking.never);
    check(execution::blocking, execution::blocking.possibly, execution::blocking.always);
    check(execution::relationship, execution::relationship.fork,
          execution::relationship.continuation);
    check(execution::outstanding_work, execution::outstanding_work.untracked,
          execution::outstanding_work.tracked);

    BOOST_TEST(&asio::query(plain, execution::context) == &workers);
    BOOST_TEST((asio::query(plain, execution::mapping) == execution::mapping.thread));
    BOOST_TEST(asio::query(plain, execution::occupancy) == 3U);
    BOOST_TEST((plain != pool(1).get_executor()));
}

BOOST_AUTO_TEST_CASE(it_is_stored_inside_any_io_executor)
{
    pool worker(1);
    const asio::any_io_executor erased = worker.get_executor();
    const void* const stored = erased.target<pool::executor_type>();
    BOOST_TEST(stored >= static_cast<const void*>(&erased));
    BOOST_TEST(stored < static_cast<const void*>(&erased + 1));
}

BOOST_AUTO_TEST_CASE(only_its_own_workers_are_running_in_this_thread)
{
    pool worker(one_thread(synchronous(caller_runs))), other(1);
    const auto inside = [&] { return worker.get_executor().running_in_this_thread(); };
    BOOST_TEST(worker.submit(inside).get());
    BOOST_TEST(!other.submit(inside).get());
    const gate blocked;
    fill(worker, blocked);
    BOOST_TEST(!worker.submit(inside).get());
}

BOOST_AUTO_TEST_CASE(on_a_worker_dispatch_runs_inline_and_post_and_defer_do_not)
{
    pool worker(1);
    std::string order;
    asio::dispatch(worker, [&] {
        asio::post(worker, [&] { order += " post"; });
        asio::defer(worker, [&] { order += " defer"; });
        asio::dispatch(worker, [&] { order += "dispatch"; });
        order += " end";
    });
    worker.join();
    BOOST_TEST(order == "dispatch end post defer");
}

BOOST_AUTO_TEST_CASE(blocking_always_returns_after_the_handler_even_if_that_throws)
{
    error_log errors;
    pool worker({.core_threads = 1, .queue = unbounded(), .on_error = errors.handler()});
    const auto always = asio::require(worker.get_executor(), execution::blocking.always);
    int ran_on_worker = 0;
    const auto count = [&] { ran_on_worker += always.running_in_this_thread() ? 1 : 0; };
    always.execute([&] {
        always.execute(count);
        count();
        throw std::runtime_error("broken");
    });
    BOOST_TEST(ran_on_worker == 2);
    BOOST_TEST(eventually([&] { return errors.count("broken") == 1; }));
}

BOOST_AUTO_TEST_CASE(copies_moves_and_assignments_keep_the_count_of_tracked_work)
{
    pool first(1), second(1);
    const auto tracked = [](pool& target) {
        return asio::require(target.get_executor(), execution::outstanding_work.tracked);
    };
    auto kept = tracked(first);
    {
        auto copy = kept;
        const auto moved = std::move(copy);
        kept = tracked(second);
        BOOST_TEST(!first.join_for(2ms));
    }
    BOOST_TEST(first.join_for(patience));
    BOOST_TEST(!second.join_for(2ms));
    second.submit([last = std::move(kept)] {});
    BOOST_TEST(second.join_for(patience));
}

template <std::size_t Size, std::size_t Alignment>
struct alignas(Alignment) shaped_handler
{
    std::unique_ptr<std::atomic<int>*> intact; // move-only
    std::array<char, Size> bytes{};

    void operator()() const
    {
        const bool aligned = reinterpret_cast<std::uintptr_t>(this) % Alignment == 0;
        **intact += aligned && bytes.back() == 0 ? 1 : 0;
    }
};

BOOST_AUTO_TEST_CASE(move_only_handlers_of_any_size_and_alignment_run)
{
    pool workers(2);
    std::atomic<int> intact = 0;
    const auto counter = [&] { return std::make_unique<std::atomic<int>*>(&intact); };
    for (int i = 0; i < 50; ++i) {
        asio::post(workers, shaped_handler<1, 8>{counter()});
        asio::post(workers, shaped_handler<1016, 16>{counter()});
        asio::post(workers, shaped_handler<20'000, 8>{counter()});
        BOOST_TEST(workers.try_post(shaped_handler<1, 128>{counter()}));
    }
    workers.join();
    BOOST_TEST(intact == 200);
}

BOOST_AUTO_TEST_CASE(a_handlers_allocator_is_used_and_has_its_memory_back_before_the_call)
{
    support::counting_resource memory;
    const std::pmr::polymorphic_allocator<> allocator(&memory);
    int held_at_call = -1;
    auto handler = asio::bind_allocator(allocator, [&, large = std::array<int, 50>{}] {
        held_at_call = memory.taken - memory.returned + large[0];
    });
    {
        pool worker(one_thread(unbounded()));
        asio::post(worker, handler);
        worker.join();
        asio::post(worker, handler); // never runs
        BOOST_TEST(memory.taken == memory.returned + 1);
    }
    BOOST_TEST(held_at_call == 0);
    BOOST_TEST(memory.taken == memory.returned);
}

BOOST_AUTO_TEST_CASE(an_allocator_that_cannot_be_assigned_can_be_required)
{
    pool worker(1);
    support::counting_resource memory;
    const auto executor = asio::require(
        worker.get_executor(), execution::allocator(std::pmr::polymorphic_allocator<>(&memory)));
    BOOST_TEST(asio::query(executor, execution::allocator).resource() == &memory);
}

struct throws_when_copied
{
    throws_when_copied() = default;
    throws_when_copied(const throws_when_copied&) { throw std::runtime_error("no copy"); }
    void operator()() const {}
};

BOOST_AUTO_TEST_CASE(a_handler_that_throws_on_its_way_in_leaves_the_pool_working)
{
    pool worker(one_thread(bounded(1, caller_runs)));
    const throws_when_copied handler;
    const auto offer = [&] {
        BOOST_TEST(result_of([&] { worker.get_executor().execute(handler); }) == "no copy");
    };
    offer(); // for a new thread
    worker.wait_idle();
    offer(); // for the queue
    worker.wait_idle();
    {
        const gate blocked;
        fill(worker, blocked);
        offer(); // for the caller
    }
    worker.join();
    BOOST_TEST(worker.stats().completed == 2U);
    check_accounts(worker);
}

BOOST_AUTO_TEST_SUITE_END()
