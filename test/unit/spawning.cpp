// SPDX-License-Identifier: BSL-1.0
// `async_spawn` and permits.

#include "support/awaiting.hpp"

#include <spillway/context_slot.hpp>

#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <atomic>

BOOST_AUTO_TEST_SUITE(spawning)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::cancellation_type, asio::use_awaitable;
using support::name_of, support::transcript;

using bell = asio::experimental::concurrent_channel<void(boost::system::error_code)>;

spillway::options with_permits(std::size_t permits, const spillway::policy& when_full)
{
    auto settings = support::one_thread(spillway::bounded(100, when_full));
    settings.permits = permits;
    return settings;
}

asio::awaitable<void> say(transcript& log, std::string word)
{
    log.add(word);
    co_return;
}

asio::awaitable<void> wait_for(bell& ring)
{
    co_await ring.async_receive(use_awaitable);
}

asio::awaitable<void> say_and_sleep(transcript& log)
{
    log.add("asleep");
    co_await support::sleep_for(1h);
}

asio::awaitable<void> fail()
{
    co_await support::sleep_for(0s);
    throw std::runtime_error("broken");
}

BOOST_AUTO_TEST_CASE(a_flood_of_sleeping_coroutines_is_bounded_by_the_permits)
{
    spillway::pool cpu(with_permits(10, spillway::reject));
    bell ring(cpu, 10);
    std::atomic<int> finished = 0, refused = 0;
    for (int i = 0; i < 50; ++i) {
        cpu.async_spawn(wait_for(ring), [&](const std::exception_ptr& error) {
            ++(name_of(error) == "full" ? refused : finished);
        });
    }
    cpu.wait_idle();
    BOOST_TEST(support::eventually([&] { return refused == 40; }));
    BOOST_TEST(finished == 0);
    BOOST_TEST(cpu.stats().permits_held == 10U);

    for (int i = 0; i < 10; ++i)
        BOOST_TEST(ring.try_send(boost::system::error_code()));
    cpu.join();
    BOOST_TEST(finished == 10);
    BOOST_TEST(cpu.stats().permits_held == 0U);
    support::check_accounts(cpu);
}

BOOST_AUTO_TEST_CASE(spawns_wait_for_a_permit_in_order_until_cancelled_expired_or_too_many)
{
    auto settings = with_permits(1, spillway::wait_for_room);
    settings.max_waiting = 3;
    transcript ran, endings;
    asio::cancellation_signal signal;
    spillway::pool cpu(settings);
    spillway::permit only = cpu.try_acquire_permit();

    cpu.async_spawn(spillway::expire_after(1ms), say(ran, "late"), endings.handler());
    BOOST_TEST(endings.await(1) == "expired");
    cpu.async_spawn(spillway::wait_for_room_up_to(1ms), say(ran, "hasty"), endings.handler());
    BOOST_TEST(endings.await(2) == "expired full");

    cpu.async_spawn(say(ran, "a"), endings.handler());
    cpu.async_spawn(say(ran, "b"), endings.handler(signal));
    cpu.async_spawn(say(ran, "c"), endings.handler());
    cpu.async_spawn(say(ran, "d"), endings.handler());
    BOOST_TEST(cpu.stats().waiting_for_permit == 3U);
    signal.emit(cancellation_type::terminal);
    BOOST_TEST(endings.await(4) == "expired full full aborted");

    only.release();
    cpu.join();
    BOOST_TEST(ran.await() == "a c");
    BOOST_TEST(endings.await() == "expired full full aborted ok ok");
    support::check_accounts(cpu);
}

BOOST_AUTO_TEST_CASE(a_nested_spawn_with_no_permit_is_refused_even_by_way_of_another_pool)
{
    transcript log;
    spillway::pool cpu(with_permits(1, spillway::wait_for_room));
    spillway::pool other(1);
    const auto child = [&]() -> asio::awaitable<void> {
        co_await cpu.async_spawn(say(log, "nested"), use_awaitable);
    };
    cpu.async_spawn(child(), log.handler());
    BOOST_TEST(log.await(1) == "full");
    cpu.async_spawn(other.async_spawn(child(), use_awaitable), log.handler());
    BOOST_TEST(log.await(2) == "full full");
}

BOOST_AUTO_TEST_CASE(a_coroutine_is_admitted_once_and_finishes_on_a_pool_that_is_full_and_closed)
{
    transcript log;
    spillway::pool cpu(support::one_thread(spillway::synchronous(spillway::reject)));
    bell ring(cpu, 1);
    const support::gate held;
    const auto steps = [&]() -> asio::awaitable<void> {
        co_await wait_for(ring);
        for (int i = 0; i < 100; ++i)
            co_await asio::post(co_await asio::this_coro::executor, use_awaitable);
    };
    cpu.async_spawn(steps(), log.handler());
    cpu.wait_idle();
    support::fill(cpu, held);
    cpu.async_spawn(say(log, "refused"), log.handler());
    BOOST_TEST(log.await(1) == "full");
    BOOST_TEST(cpu.stats().permits_held == 1U);
    cpu.close();
    BOOST_TEST(ring.try_send(boost::system::error_code()));
    held.open();
    BOOST_TEST(log.await(2) == "full ok");
    BOOST_TEST(cpu.stats().could_not_refuse == 0U);
}

BOOST_AUTO_TEST_CASE(coroutines_on_one_strand_never_run_together)
{
    spillway::pool cpu(4);
    const auto strand = asio::make_strand(cpu);
    int on_strand = 0;
    const auto count = [&]() -> asio::awaitable<void> {
        for (int i = 0; i < 20; ++i) {
            on_strand += strand.running_in_this_thread() ? 1 : 0;
            co_await support::sleep_for(0s);
        }
    };
    transcript log;
    std::array<asio::cancellation_signal, 10> signals;
    for (auto& signal : signals) {
        cpu.async_spawn(strand, count(), log.handler());
        cpu.async_spawn(strand, count(), log.handler(signal));
    }
    cpu.join();
    BOOST_TEST(on_strand == 400);
}

BOOST_AUTO_TEST_CASE(join_waits_for_a_coroutine_but_not_for_the_idle_objects_that_it_made)
{
    transcript log;
    std::array<asio::cancellation_signal, 2> signals;
    spillway::pool foreign(1);
    spillway::pool io(2);
    bell ring(foreign, 4);
    std::array<std::vector<asio::steady_timer>, 4> kept;
    const auto request = [&](std::size_t number) -> asio::awaitable<void> {
        const auto executor = co_await asio::this_coro::executor;
        kept.at(number).emplace_back(executor);
        kept.at(number).emplace_back(spillway::without_context(executor));
        kept.at(number).emplace_back(spillway::bind_context(executor));
        kept.at(number).emplace_back(asio::make_strand(executor));
        co_await wait_for(ring);
    };
    io.async_spawn(request(0), asio::detached);
    io.async_spawn(request(1), log.handler(signals[0]));
    io.async_spawn(asio::make_strand(io), request(2), log.handler());
    io.async_spawn(asio::make_strand(io), request(3), log.handler(signals[1]));
    BOOST_TEST(!io.join_for(10ms));
    for (std::size_t i = 0; i < kept.size(); ++i)
        BOOST_TEST(ring.try_send(boost::system::error_code()));
    BOOST_TEST(io.join_for(support::patience));
    BOOST_TEST(log.await() == "ok ok ok");
}

BOOST_AUTO_TEST_CASE(a_coroutines_executor_passes_the_policy_only_while_the_coroutine_lives)
{
    static const spillway::context_slot<int> slot;
    transcript log;
    spillway::pool cpu(support::one_thread(spillway::bounded(1, spillway::caller_runs)));
    bell ring(cpu, 1);
    std::vector<asio::any_io_executor> executors;
    const auto inner = [&]() -> asio::awaitable<void> {
        executors.push_back(co_await asio::this_coro::executor);
        co_await wait_for(ring);
    };
    const auto outer = [&]() -> asio::awaitable<void> {
        executors.push_back(co_await asio::this_coro::executor);
        co_await slot.with(1, inner);
    };
    const auto meetings_with_the_policy = [&] {
        cpu.wait_idle();
        const support::gate held;
        support::fill(cpu, held);
        for (const auto& executor : executors)
            asio::post(executor, [] {});
        return cpu.stats().caller_ran;
    };
    cpu.async_spawn(outer, log.handler());
    BOOST_TEST(meetings_with_the_policy() == 0U);
    BOOST_TEST(ring.try_send(boost::system::error_code()));
    BOOST_TEST(log.await(1) == "ok");
    BOOST_TEST(meetings_with_the_policy() == 2U);
}

BOOST_AUTO_TEST_CASE(coroutines_start_on_a_strand_in_order_whatever_they_wait_for)
{
    constexpr int count = 3000;
    for (const std::size_t permits : {5, count}) {
        std::vector<asio::cancellation_signal> signals(count);
        spillway::options settings{.core_threads = 4,
                                   .queue = spillway::bounded(8, spillway::wait_for_room)};
        settings.permits = permits;
        settings.max_waiting = count;
        spillway::pool cpu(settings);
        const auto strand = asio::make_strand(cpu);
        std::vector<int> started;
        const auto message = [&](int number) -> asio::awaitable<void> {
            started.push_back(number);
            co_return;
        };
        for (int i = 0; i < count; i += 3) {
            cpu.async_spawn(strand, message(i), asio::detached);
            cpu.async_spawn(spillway::bind_context(strand), message(i + 1), asio::detached);
            cpu.async_spawn(strand, message(i + 2),
                            asio::bind_cancellation_slot(signals[i].slot(), asio::detached));
        }
        cpu.join();
        BOOST_TEST(started.size() == std::size_t(count));
        BOOST_TEST(std::ranges::is_sorted(started));
    }
}

/// A pool whose policy can keep a spawn back, so that later ones are sure to overtake it.
struct overtaking
{
    template <class Handler>
    void spawn_and_keep_back(const char* word, Handler handler,
                             spillway::duration limit = spillway::duration::max())
    {
        const auto keep = [this](spillway::task refused, spillway::pool&) {
            kept = std::move(refused);
        };
        {
            cpu->wait_idle();
            const support::gate held;
            support::fill(*cpu, held);
            cpu->async_spawn({spillway::hand_to(keep), spillway::expire_after(limit)}, strand,
                             say(ran, word), std::move(handler));
        }
        cpu->wait_idle();
    }

    transcript ran, endings;
    asio::cancellation_signal signal;
    std::optional<spillway::pool> cpu{
        support::one_thread(spillway::bounded(1, spillway::wait_for_room))};
    asio::any_io_executor strand = asio::make_strand(*cpu);
    spillway::task kept;
};

BOOST_FIXTURE_TEST_CASE(a_spawn_waits_for_an_earlier_one_on_its_strand_and_no_other, overtaking)
{
    spawn_and_keep_back("a", asio::detached);
    cpu->async_spawn(strand, say(ran, "b"), asio::detached);
    cpu->async_spawn(strand, say(ran, "c"), endings.handler(signal));
    cpu->async_spawn(asio::make_strand(*cpu), say(ran, "other"), asio::use_future).get();
    kept();
    BOOST_TEST(ran.await(4) == "other a b c");
}

BOOST_AUTO_TEST_CASE(a_spawn_that_is_cancelled_dropped_or_expires_lets_the_next_ones_start)
{
    for (const std::string ending : {"aborted", "dropped", "expired"}) {
        overtaking line;
        line.spawn_and_keep_back("never", line.endings.handler(line.signal),
                                 ending == "expired" ? 20ms : 1h);
        line.cpu->async_spawn(line.strand, say(line.ran, "a"), asio::detached);
        line.cpu->async_spawn(line.strand, say(line.ran, "b"), asio::detached);
        line.cpu->wait_idle();
        if (ending == "aborted")
            line.signal.emit(cancellation_type::terminal);
        else if (ending == "dropped")
            line.kept = {};
        BOOST_TEST(line.ran.await(2) == "a b");
        BOOST_TEST(line.endings.await(1) == ending);
    }
}

BOOST_FIXTURE_TEST_CASE(a_spawn_that_awaits_its_turn_is_aborted_with_the_pool, overtaking)
{
    asio::io_context foreign;
    strand = asio::make_strand(foreign);
    spawn_and_keep_back("never", asio::detached);
    cpu->async_spawn(strand, say(ran, "never"), endings.handler());
    cpu->wait_idle();
    cpu.reset();
    BOOST_TEST(endings.await(1) == "aborted");
    kept = {};
    strand = {};
}

BOOST_AUTO_TEST_CASE(threads_that_spawn_on_one_strand_share_one_permit_and_each_keep_their_order)
{
    constexpr int count = 500;
    spillway::pool cpu(with_permits(1, spillway::wait_for_room));
    const auto strand = asio::make_strand(cpu);
    int in_order = 0;
    const auto message = [&](int& next, int number) -> asio::awaitable<void> {
        in_order += next++ == number ? 1 : 0;
        co_return;
    };
    const auto produce = [&](int& next) {
        for (int i = 0; i < count; ++i)
            cpu.async_spawn(strand, message(next, i), asio::detached);
    };
    int next_here = 0, next_there = 0;
    std::thread other(produce, std::ref(next_there));
    produce(next_here);
    other.join();
    BOOST_TEST(cpu.join_for(support::patience));
    BOOST_TEST(in_order == 2 * count);
}

BOOST_AUTO_TEST_CASE(a_spilled_coroutine_stays_where_it_was_spilled)
{
    transcript log;
    spillway::pool spare(1);
    spillway::pool cpu(
        support::one_thread(spillway::synchronous(spillway::spill_to(spare.get_executor()))));
    const support::gate held;
    support::fill(cpu, held);
    const auto where = [&]() -> asio::awaitable<void> {
        co_await support::sleep_for(0s);
        log.add(spare.get_executor().running_in_this_thread() ? "spare" : "elsewhere");
    };
    cpu.async_spawn(where(), log.handler());
    log.await(1);
    held.open();
    BOOST_TEST(log.await(2) == "spare ok");
}

BOOST_AUTO_TEST_CASE(a_spawn_is_nested_only_while_its_ancestor_lives)
{
    transcript log;
    spillway::pool cpu(with_permits(1, spillway::wait_for_room));
    spillway::context left_behind;
    const auto ancestor = [&]() -> asio::awaitable<void> {
        left_behind = spillway::context::current();
        co_return;
    };
    cpu.async_spawn(ancestor, log.handler());
    BOOST_REQUIRE(log.await(1) == "ok");

    spillway::permit only = cpu.try_acquire_permit();
    BOOST_REQUIRE(only);
    const spillway::context_scope descendant(left_behind);
    cpu.async_spawn(say(log, "ran"), log.handler());
    BOOST_TEST(cpu.stats().waiting_for_permit == 1U);
    only.release();
    BOOST_TEST(log.await(3) == "ok ran ok");
}

BOOST_AUTO_TEST_CASE(one_limit_covers_the_waits_for_a_permit_and_for_room)
{
    transcript log;
    spillway::pool cpu(with_permits(1, spillway::wait_for_room_up_to(20ms)));
    const support::gate held;
    support::fill(cpu, held);
    spillway::permit only = cpu.try_acquire_permit();
    cpu.async_spawn(say(log, "ran"), log.handler());
    only.release();
    BOOST_TEST(log.await(1) == "full");
}

BOOST_AUTO_TEST_CASE(an_exception_goes_to_the_awaiter_or_if_detached_to_the_error_handler)
{
    support::error_log errors;
    transcript log;
    spillway::pool cpu({.queue = spillway::unbounded(), .on_error = errors.handler()});
    cpu.async_spawn(fail(), log.handler());
    cpu.async_spawn(fail(), asio::detached);
    cpu.join();
    BOOST_TEST(log.await() == "broken");
    BOOST_TEST(errors.count("broken") == 1U);
    BOOST_TEST(cpu.stats().failed == 2U);
    BOOST_TEST(cpu.stats().permits_held == 0U);
}

BOOST_AUTO_TEST_CASE(cancellation_reaches_a_queued_or_sleeping_coroutine_in_a_full_pool)
{
    transcript log;
    asio::cancellation_signal sleeping, queued; // they outlive the pool
    spillway::pool cpu(support::one_thread(spillway::bounded(1, spillway::wait_for_room)));
    cpu.async_spawn(say_and_sleep(log), log.handler(sleeping));
    cpu.wait_idle();
    const support::gate held;
    support::occupy(cpu, held);
    cpu.async_spawn(say(log, "queued"), log.handler(queued));

    sleeping.emit(cancellation_type::terminal); // must not wait for room
    queued.emit(cancellation_type::terminal);
    BOOST_TEST(cpu.stats().permits_held == 1U);
    held.open();
    BOOST_TEST(cpu.join_for(support::patience)); // the signals hold no work
    BOOST_TEST(log.await() == "asleep aborted aborted");
    sleeping.emit(cancellation_type::terminal);
}

BOOST_AUTO_TEST_CASE(a_cancellation_that_races_the_start_is_never_lost)
{
    spillway::pool cpu(2);
    for (int i = 0; i < 300; ++i) {
        transcript log;
        asio::cancellation_signal signal;
        cpu.async_spawn(support::sleep_for(1h), log.handler(signal));
        for (int turn = 0; turn < i % 4; ++turn)
            std::this_thread::yield();
        signal.emit(cancellation_type::terminal);
        BOOST_REQUIRE_EQUAL(log.await(1), "aborted");
    }
}

BOOST_AUTO_TEST_CASE(a_permit_moves_with_a_session_and_may_outlive_the_pool)
{
    spillway::permit survivor;
    spillway::pool io(with_permits(1, spillway::reject));
    spillway::permit first = io.try_acquire_permit();
    BOOST_TEST(!!first);
    BOOST_TEST(!io.try_acquire_permit());
    spillway::permit moved = std::move(first);
    BOOST_TEST(io.stats().permits_held == 1U);
    moved = {};
    survivor = io.try_acquire_permit();
    BOOST_TEST(!!survivor);
}

BOOST_AUTO_TEST_CASE(permits_are_awaited_in_order_whatever_the_policy)
{
    transcript log;
    asio::cancellation_signal signal;
    spillway::permit kept;
    spillway::pool io(with_permits(1, spillway::reject));
    const auto named = [&](const std::string& name) {
        return [&, name](boost::system::error_code error, spillway::permit granted) {
            const std::string word = name + ':' + (granted ? "permit" : name_of(error));
            if (name == "c")
                kept = std::move(granted);
            log.add(word);
        };
    };
    spillway::permit only = io.try_acquire_permit();
    io.async_acquire_permit(named("a"));
    io.async_acquire_permit(asio::bind_cancellation_slot(signal.slot(), named("b")));
    io.async_acquire_permit(named("c"));
    io.async_acquire_permit(named("d"));
    signal.emit(cancellation_type::total);
    log.await(1);
    only.release();
    BOOST_TEST(log.await(3) == "b:aborted a:permit c:permit");
    io.close();
    BOOST_TEST(log.await(4) == "b:aborted a:permit c:permit d:closed");
    kept.release();
    BOOST_TEST(!io.try_acquire_permit());
    io.join();
    support::check_accounts(io);
}

BOOST_AUTO_TEST_SUITE_END()
