// SPDX-License-Identifier: BSL-1.0
// What futures and awaiters hear when a pool ends.

#include "support/awaiting.hpp"

#include <spillway/future.hpp>
#include <spillway/retry.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/strand.hpp>

#include <atomic>
#include <deque>

BOOST_AUTO_TEST_SUITE(async_shutdown)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using spillway::drain_report;
using support::name_of, support::transcript;

/// What became of one call.
struct fate
{
    std::atomic<int> ran = 0, succeeded = 0, failed = 0;
    spillway::future<void> future;
    bool is_coroutine = false;

    void hear(bool success) { ++(success ? succeeded : failed); }

    /// A coroutine that has started may still be aborted before it ends; a function may not.
    bool is_consistent() const { return ran == succeeded || (is_coroutine && ran == 1); }
};

asio::awaitable<void> note_run(fate& call)
{
    ++call.ran;
    co_return;
}

/// Makes one call of each kind. Those that have an executor use `io`.
void call_in_every_way(spillway::pool& cpu, asio::io_context& io, std::deque<fate>& fates,
                       bool may_block)
{
    const auto task = [](fate& call) { return std::function<void()>([&call] { ++call.ran; }); };
    const auto handler = [](fate& call) {
        return [&call](const std::exception_ptr& error) { call.hear(!error); };
    };
    fate& plain = fates.emplace_back();
    cpu.async_submit(task(plain), handler(plain));
    fate& offered = fates.emplace_back();
    cpu.async_offer(task(offered), asio::bind_executor(io, [&offered](const auto&, auto result) {
                        offered.hear(result.has_value());
                    }));
    fate& spawned = fates.emplace_back();
    spawned.is_coroutine = true;
    cpu.async_spawn(note_run(spawned), handler(spawned));
    if (may_block)
        return;
    fate& submitted = fates.emplace_back();
    try {
        submitted.future = cpu.submit(task(submitted));
    } catch (const spillway::refused&) {
        submitted.hear(false);
    }
}

BOOST_AUTO_TEST_CASE(every_call_gets_exactly_one_outcome_under_every_policy_and_shutdown)
{
    spillway::pool spare(1);
    const spillway::policy policies[] = {
        spillway::caller_runs,
        spillway::wait_for_room,
        spillway::wait_for_room_up_to(1ms),
        spillway::spill_to(spare.get_executor()),
        spillway::reject,
        spillway::discard,
        spillway::discard_oldest,
        spillway::hand_to([](spillway::task refused, auto&) { refused(); }),
        spillway::retry({.first_delay = 1ms}, [](spillway::task) {}),
    };
    const std::pair<const char*, std::function<void(spillway::pool&)>> shutdowns[] = {
        {"destructor", [](auto&) {}},
        {"close", [](auto& cpu) { cpu.close(); }},
        {"stop", [](auto& cpu) { cpu.stop(); }},
        {"cancel", [](auto& cpu) { cpu.cancel(); }},
        {"drain", [](auto& cpu) { cpu.drain(0s); }},
        {"async_drain", [](auto& cpu) { cpu.async_drain(1ms, [](const drain_report&) {}); }},
    };
    for (const auto& when_full : policies) {
        for (const auto& [shutdown_name, shut_down] : shutdowns) {
            BOOST_TEST_INFO_SCOPE(when_full.name() << " and " << shutdown_name);
            const bool may_block = when_full.type() == spillway::policy::kind::wait_for_room;
            std::deque<fate> fates;
            asio::io_context io;
            {
                spillway::pool cpu(support::one_thread(spillway::bounded(4, when_full)));
                const support::gate held;
                support::occupy(cpu, held);
                call_in_every_way(cpu, io, fates, false);
                call_in_every_way(cpu, io, fates, may_block);
                spare.wait_idle();
                shut_down(cpu);
                call_in_every_way(cpu, io, fates, may_block);
                spare.wait_idle();
            }
            io.run();
            for (fate& call : fates) {
                if (call.future.valid()) {
                    BOOST_REQUIRE(call.future.is_ready());
                    call.hear(support::result_of([&] { call.future.get(); }) == "ok");
                }
                BOOST_TEST(call.succeeded + call.failed == 1);
                BOOST_TEST(call.is_consistent());
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(calls_that_race_a_shutdown_get_exactly_one_outcome)
{
    for (int round = 0; round < 40; ++round) {
        std::deque<fate> fates;
        asio::io_context io;
        {
            spillway::pool cpu({.core_threads = 2,
                                .queue = spillway::bounded(4, spillway::wait_for_room),
                                .permits = 2,
                                .on_error = [](const auto&) {}});
            std::atomic<bool> halfway = false;
            const std::jthread producer([&] {
                for (int i = 0; i < 20; ++i) {
                    call_in_every_way(cpu, io, fates, true);
                    if (i == round % 10) {
                        halfway = true;
                        halfway.notify_one();
                    }
                }
            });
            halfway.wait(false);
            cpu.cancel();
        }
        io.run();
        for (const fate& call : fates) {
            BOOST_REQUIRE_EQUAL(call.succeeded + call.failed, 1);
            BOOST_REQUIRE(call.is_consistent());
        }
    }
}

BOOST_AUTO_TEST_CASE(stop_aborts_queued_calls_and_later_ones_are_refused_outside_the_call)
{
    transcript log;
    spillway::pool cpu(1);
    const support::gate held;
    cpu.async_submit(held.task(), log.handler());
    BOOST_REQUIRE(held.await(1));
    cpu.async_submit(log.task("ran"), log.handler());
    auto future = cpu.submit(log.task("ran"));
    cpu.stop();
    BOOST_TEST(log.await() == "aborted");
    BOOST_TEST(support::result_of([&] { future.get(); }) == "aborted");
    held.open();
    cpu.join();
    BOOST_TEST(log.await() == "aborted ok");

    cpu.async_submit(log.task("ran"), [&, caller = std::this_thread::get_id()](const auto& error) {
        log.add(std::this_thread::get_id() == caller ? "inline" : name_of(error));
    });
    BOOST_TEST(log.await(3) == "aborted ok closed");
}

BOOST_AUTO_TEST_CASE(a_pool_destroyed_under_suspended_coroutines_unwinds_them_and_tells_awaiters)
{
    const auto frames = std::make_shared<int>();
    const auto sleeper = [](std::shared_ptr<int>) -> asio::awaitable<void> {
        co_await support::sleep_for(1h);
    };
    transcript log, awaiter;
    asio::cancellation_signal signal;
    spillway::pool other(1);
    {
        auto settings = support::one_thread(spillway::bounded(8, spillway::wait_for_room));
        settings.permits = 5;
        spillway::pool cpu(settings);
        cpu.async_spawn(sleeper(frames), log.handler());
        cpu.async_spawn(sleeper(frames), log.handler(signal));
        cpu.async_spawn(asio::make_strand(cpu), sleeper(frames), log.handler());
        asio::co_spawn(cpu, cpu.async_spawn(sleeper(frames), asio::use_awaitable), asio::detached);
        asio::co_spawn(other, cpu.async_spawn(sleeper(frames), asio::use_awaitable),
                       awaiter.handler());
        BOOST_REQUIRE(support::eventually([&] { return cpu.stats().permits_held == 5; }));
        cpu.async_spawn(sleeper(frames), log.handler());
        cpu.wait_idle();
    }
    BOOST_TEST(log.await() == "closed aborted aborted aborted");
    BOOST_TEST(awaiter.await(1) == "aborted");
    BOOST_TEST(frames.use_count() == 1);
    signal.emit(asio::cancellation_type::terminal);
}

BOOST_AUTO_TEST_SUITE_END()
