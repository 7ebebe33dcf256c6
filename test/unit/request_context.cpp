// SPDX-License-Identifier: BSL-1.0
#include "support/awaiting.hpp"

#include <spillway/context_slot.hpp>
#include <spillway/future.hpp>
#include <spillway/propagator.hpp>

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <atomic>
#include <memory_resource>

BOOST_AUTO_TEST_SUITE(request_context)

namespace asio = boost::asio;
using namespace asio::experimental::awaitable_operators;
using namespace std::chrono_literals;
using asio::use_awaitable;
using boost::system::error_code;
using spillway::bind_context;
using support::one_thread, support::transcript;
using socket = asio::local::stream_protocol::socket;
using channel = asio::experimental::concurrent_channel<void(error_code)>;

spillway::context_slot<std::string> request_id;

std::string current_id()
{
    const std::string* id = request_id.get();
    return id ? *id : "none";
}

spillway::context_slot<std::shared_ptr<int>> attachment;

thread_local std::string trace_id;

spillway::propagator propagate_trace_id()
{
    return spillway::propagator(spillway::propagation<std::string>{
        .capture = [] { return trace_id; },
        .install = [](const std::string& id) { trace_id = id; },
        .clear = [] { trace_id.clear(); },
    });
}

/// A task or handler that notes the id that it sees.
auto note_id(transcript& log)
{
    return [&log](auto&&...) { log.add(current_id()); };
}

void fail()
{
    throw std::runtime_error("broken");
}

asio::awaitable<void> note_id_later(transcript& log)
{
    co_await support::sleep_for(0s);
    log.add(current_id());
}

/// Everything that a request crosses.
struct obstacle_course
{
    std::atomic<int> right = 0, wrong = 0;
    asio::io_context foreign;
    spillway::pool cpu{{.core_threads = 2,
                        .queue = spillway::bounded(16, spillway::wait_for_room),
                        .permits = 20}};
    spillway::pool io{3};
    asio::strand<spillway::pool::executor_type> shared = asio::make_strand(io);
    channel sockets_in_use{io, 50}; // also hands one request's wake-up to another

    void expect(const std::string& id) { ++(current_id() == id ? right : wrong); }

    asio::awaitable<void> nap(std::string id)
    {
        co_await support::sleep_for(100us);
        expect(id);
    }

    asio::awaitable<void> echo(std::string id)
    {
        co_await sockets_in_use.async_send(error_code(), use_awaitable);
        expect(id);
        socket near(io), far(foreign);
        asio::local::connect_pair(near, far);
        char byte = 0;
        co_await asio::async_write(near, asio::buffer("x", 1), use_awaitable);
        expect(id);
        co_await asio::async_read(far, asio::buffer(&byte, 1), use_awaitable);
        expect(id);
        co_await sockets_in_use.async_receive(use_awaitable);
    }

    static constexpr int checks = 14;

    asio::awaitable<void> request(std::string id)
    {
        co_await nap(id);
        co_await echo(id);
        co_await asio::post(foreign, use_awaitable);
        expect(id);
        co_await asio::co_spawn(bind_context(shared), nap(id), use_awaitable);
        const auto check = [&] { expect(id); };
        co_await cpu.async_submit(check, use_awaitable);
        co_await cpu.async_spawn(shared, nap(id), use_awaitable);
        co_await (request_id.with(id + "a", nap(id + "a")) &&
                  request_id.with(id + "b", nap(id + "b")) && nap(id));
        expect(id);
        const auto check_unbound = [this] { expect("none"); };
        asio::post(shared, check_unbound);
        asio::post(io, check_unbound);
    }
};

BOOST_AUTO_TEST_CASE(a_thousand_coroutines_each_see_their_own_id_wherever_they_go)
{
    constexpr int requests = 1000;
    obstacle_course course;
    std::atomic<int> failures = 0;
    for (int i = 0; i < requests; ++i) {
        const std::string id = std::to_string(i);
        asio::co_spawn(asio::make_strand(course.io), request_id.with(id, course.request(id)),
                       asio::bind_executor(course.foreign, [&](const std::exception_ptr& error) {
                           failures += error || request_id.get() ? 1 : 0;
                       }));
    }
    course.foreign.run();
    course.io.join();
    BOOST_TEST(failures == 0);
    BOOST_TEST(course.wrong == 0);
    BOOST_TEST(course.right == requests * obstacle_course::checks);
}

BOOST_AUTO_TEST_CASE(with_nests_and_restores_also_after_a_throw)
{
    request_id.with("outer", [] {
        attachment.with(nullptr, [] { BOOST_TEST(current_id() == "outer"); });
        BOOST_TEST(request_id.with("inner", current_id) == "inner");
        BOOST_CHECK_THROW(request_id.with("inner", fail), std::runtime_error);
        BOOST_TEST(current_id() == "outer");
    });
    BOOST_TEST(spillway::context::current().empty());
}

BOOST_AUTO_TEST_CASE(the_pools_own_calls_carry_the_context_and_a_plain_post_does_not)
{
    transcript log;
    spillway::pool cpu(1);
    const auto render = note_id(log);
    request_id.with("r-17", [&] {
        cpu.submit(render);                              // sees r-17
        asio::post(cpu, spillway::bind_context(render)); // sees r-17
        asio::post(cpu, render);                         // sees nothing
    });
    BOOST_TEST(request_id.with("r-18", [&] { return cpu.try_post(render); }));
    BOOST_TEST(log.await(4) == "r-17 r-17 none r-18");
}

BOOST_AUTO_TEST_CASE(a_caller_run_task_starts_clear_and_leaves_its_callers_context_as_it_was)
{
    const auto travels = propagate_trace_id();
    transcript log;
    spillway::pool cpu(one_thread(spillway::synchronous(spillway::caller_runs)));
    const support::gate held;
    support::fill(cpu, held);
    const auto meddle = [&] {
        log.add(current_id() + '/' + trace_id);
        trace_id = "meddled";
        request_id.with("meddled", fail);
    };
    trace_id = "t";
    request_id.with("caller", [&] {
        asio::post(cpu, meddle);
        cpu.submit(meddle);
        log.add(current_id() + '/' + std::exchange(trace_id, ""));
    });
    BOOST_TEST(log.await() == "none/ caller/t caller/t");
    BOOST_TEST(cpu.stats().caller_ran == 2U);
}

BOOST_AUTO_TEST_CASE(an_awaiter_resumes_in_the_context_that_it_had)
{
    transcript log;
    const auto throws = []() -> asio::awaitable<void> {
        co_await support::sleep_for(0s);
        fail();
    };
    const auto boxed_id = []() -> asio::awaitable<std::unique_ptr<std::string>> {
        co_return std::make_unique<std::string>(current_id());
    };
    const auto session = [&]() -> asio::awaitable<void> {
        co_await request_id.with("r-18", note_id_later(log));
        log.add(current_id());
        const auto boxed = co_await request_id.with("r-19", boxed_id);
        log.add(*boxed);
        try {
            co_await request_id.with("r-20", throws());
        } catch (const std::runtime_error&) {
            log.add(current_id());
        }
    };
    support::run_here(session);
    support::run_here([&] { return request_id.with("outer", session()); });
    BOOST_TEST(log.await() == "r-18 none r-19 none r-18 outer r-19 outer");
}

BOOST_AUTO_TEST_CASE(cancellation_passes_through_with)
{
    support::run_here([]() -> asio::awaitable<void> {
        const auto first =
            co_await (request_id.with("slow", support::sleep_for(1h)) || support::sleep_for(1ms));
        BOOST_TEST(first.index() == 1U);
        BOOST_TEST(current_id() == "none");
    });
}

/// Each step sets the slot anew and starts the next, and counts the values that are still alive.
struct relay
{
    void step(const asio::any_io_executor& executor)
    {
        most_alive = std::max(most_alive, value.use_count());
        if (++steps == 200)
            return;
        attachment.with(value, [&] {
            const asio::any_io_executor bound = bind_context(executor);
            asio::post(bound, [this, bound] { step(bound); });
        });
    }

    std::shared_ptr<int> value = std::make_shared<int>();
    long most_alive = 0;
    int steps = 0;
};

BOOST_AUTO_TEST_CASE(a_task_that_resubmits_itself_grows_no_chain)
{
    spillway::pool cpu(1);
    const asio::any_io_executor executors[] = {cpu.get_executor(), asio::make_strand(cpu)};
    for (const auto& executor : executors) {
        relay chain;
        asio::post(executor, [&] { chain.step(executor); });
        cpu.wait_idle();
        BOOST_TEST(chain.steps == 200);
        BOOST_TEST(chain.most_alive <= 3);
    }
}

BOOST_AUTO_TEST_CASE(a_loop_of_with_keeps_no_old_value)
{
    const auto value = std::make_shared<int>();
    const auto at_once = []() -> asio::awaitable<void> { co_return; };
    support::run_here([&]() -> asio::awaitable<void> {
        for (int i = 0; i < 1000; ++i)
            co_await attachment.with(value, at_once);
        BOOST_TEST(value.use_count() <= 2);
    });
    BOOST_TEST(value.use_count() == 1);
}

/// Starts stackful coroutines that suspend inside `with`, among handlers that should see nothing.
void suspend_inside_with(const asio::any_io_executor& executor, std::atomic<int>& right)
{
    for (int i = 0; i < 10; ++i) {
        const auto body = [=, &right](const asio::yield_context& yield) {
            const std::string id = std::to_string(i);
            request_id.with(id, [&] {
                for (int turn = 0; turn < 10; ++turn) {
                    asio::post(executor, [&right] { right += current_id() == "none" ? 1 : 0; });
                    asio::post(yield);
                    right += current_id() == id ? 1 : 0;
                }
            });
            right += current_id() == "none" ? 1 : 0;
        };
        asio::spawn(executor, body, asio::detached);
    }
}

BOOST_AUTO_TEST_CASE(a_stackful_coroutine_that_suspends_inside_with_keeps_its_value_to_itself)
{
    std::atomic<int> right = 0;
    asio::io_context plain;
    suspend_inside_with(plain.get_executor(), right);
    plain.run();
    BOOST_TEST(right.exchange(0) == 210);

    spillway::pool io(3);
    suspend_inside_with(io.get_executor(), right);
    io.join();
    BOOST_TEST(right == 210);
}

/// The id as it is seen from `depth` kilobytes further down the stack.
BOOST_NOINLINE std::string id_at_depth(int depth)
{
    volatile char padding[1024] = {};
    std::string id = depth == 0 ? current_id() : id_at_depth(depth - 1);
    return padding[0] == 0 ? id : "";
}

BOOST_AUTO_TEST_CASE(stackful_coroutines_keep_apart_at_any_depth_and_on_reused_stacks)
{
    std::atomic<int> wrong = 0;
    const auto expect = [&](const std::string& id, const asio::yield_context& yield) {
        for (const int depth : {0, 12, 4, 24, 0}) {
            wrong += id_at_depth(depth) == id ? 0 : 1;
            asio::post(yield);
        }
    };
    spillway::pool io(3);
    for (int round = 0; round < 6; ++round) {
        for (int i = 0; i < 12; ++i) {
            const auto body = [&expect, round, i](const asio::yield_context& yield) {
                const std::string id = std::to_string(100 * round + i);
                if ((round + i) % 3 != 0) {
                    request_id.with(id, [&] {
                        expect(id, yield);
                        request_id.with("inner", [&] { expect("inner", yield); });
                        expect(id, yield);
                    });
                }
                expect("none", yield);
            };
            asio::spawn(io.get_executor(), body, asio::detached);
        }
        io.join();
        io.restart();
    }
    BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_stackful_coroutine_may_be_bound_and_may_be_destroyed_inside_with)
{
    transcript log;
    {
        asio::io_context io;
        const auto body = [&](const asio::yield_context& yield) {
            asio::post(yield);
            log.add(current_id());
            request_id.with("inner", [&] {
                asio::post(yield);
                log.add(current_id());
                asio::steady_timer(io, 1h).async_wait(yield);
            });
        };
        request_id.with("bound", [&] {
            asio::spawn(asio::any_io_executor(bind_context(io.get_executor())), body,
                        asio::detached);
        });
        io.poll();
        log.add(current_id());
    }
    log.add(current_id());
    BOOST_TEST(log.await() == "bound inner none none");
}

BOOST_AUTO_TEST_CASE(a_stackful_coroutine_on_a_worker_sees_the_context_of_its_executor)
{
    transcript log;
    spillway::pool io(2);
    const auto body = [&](const asio::yield_context& yield) {
        asio::post(yield);
        log.add(current_id());
    };
    request_id.with("bound", [&] {
        asio::spawn(asio::any_io_executor(bind_context(io.get_executor())), body, asio::detached);
    });
    io.join();
    BOOST_TEST(log.await() == "bound");
}

/// Makes timers from the coroutine's executor, as a pool of connections makes sockets.
asio::awaitable<void> make_timers(std::vector<asio::steady_timer>& timers)
{
    const auto executor = co_await asio::this_coro::executor;
    timers.emplace_back(executor);
    timers.emplace_back(asio::make_strand(executor));
}

BOOST_AUTO_TEST_CASE(an_object_that_outlives_its_request_neither_carries_nor_keeps_its_values)
{
    const auto value = std::make_shared<int>();
    const auto travels = propagate_trace_id();
    spillway::pool io(1);
    std::vector<asio::steady_timer> timers;
    const asio::any_io_executor executors[] = {io.get_executor(), asio::make_strand(io)};
    trace_id = "t-1";
    for (const auto& executor : executors) {
        const auto request = [&] {
            return attachment.with(value, request_id.with("maker", make_timers(timers)));
        };
        asio::co_spawn(executor, request(), asio::use_future).get();
        io.async_spawn(executor, request(), asio::use_future).get();
        attachment.with(
            value, [&] { io.async_spawn(executor, make_timers(timers), asio::use_future).get(); });
    }
    trace_id.clear();
    BOOST_TEST(support::eventually([&] { return value.use_count() == 1; }));

    std::atomic<int> clean = 0;
    const auto check = [&](auto&&...) {
        clean += !request_id.get() && !attachment.get() && trace_id.empty() ? 1 : 0;
    };
    const auto later_request = [&]() -> asio::awaitable<void> { co_return check(); };
    for (auto& timer : timers) {
        timer.async_wait(check);
        asio::co_spawn(timer.get_executor(), later_request, asio::detached);
    }
    BOOST_TEST(io.join_for(support::patience));
    BOOST_TEST(clean == 24);
}

BOOST_AUTO_TEST_CASE(without_context_frees_an_object_from_a_request_that_still_runs)
{
    transcript log;
    spillway::pool io(1);
    const auto request = [&]() -> asio::awaitable<void> {
        const auto executor = co_await asio::this_coro::executor;
        asio::steady_timer own(executor);
        asio::steady_timer shared(spillway::without_context(executor));
        asio::steady_timer shared_strand(spillway::without_context(asio::make_strand(executor)));
        for (auto* timer : {&own, &shared, &shared_strand}) {
            channel fired(io, 1);
            timer->async_wait([&](error_code) {
                log.add(current_id());
                fired.try_send(error_code());
            });
            co_await fired.async_receive(use_awaitable);
        }
    };
    const asio::any_io_executor executors[] = {io.get_executor(), asio::make_strand(io)};
    for (const auto& executor : executors)
        asio::co_spawn(executor, request_id.with("maker", request), asio::use_future).get();
    BOOST_TEST(log.await() == "maker none none maker none none");
}

BOOST_AUTO_TEST_CASE(a_detached_child_keeps_the_context_only_if_it_says_so)
{
    transcript log;
    spillway::pool io(1);
    channel parent_ended(io, 3);
    std::string plain, bound, spawned;
    const auto audit = [&](std::string& seen) -> asio::awaitable<void> {
        seen = current_id();
        log.add("started");
        // The parent ends during this `with`, which must not bring its context back.
        co_await attachment.with(nullptr, parent_ended.async_receive(use_awaitable));
        seen += ' ' + current_id();
    };
    const auto parent = [&]() -> asio::awaitable<void> {
        const auto executor = co_await asio::this_coro::executor;
        asio::co_spawn(executor, audit(plain), asio::detached); // loses it when the parent ends
        asio::co_spawn(spillway::bind_context(executor), audit(bound), asio::detached); // keeps it
        io.async_spawn(audit(spawned), asio::detached);                                 // keeps it
    };
    asio::co_spawn(io, request_id.with("r", parent), asio::use_future).get();
    log.await(3);
    for (int i = 0; i < 3; ++i)
        BOOST_TEST(parent_ended.try_send(error_code()));
    io.join();
    BOOST_TEST(plain == "r none");
    BOOST_TEST(bound == "r r");
    BOOST_TEST(spawned == "r r");
}

BOOST_AUTO_TEST_CASE(when_a_request_ends_a_running_handler_keeps_its_values_and_a_queued_one_not)
{
    transcript log;
    spillway::pool io(2);
    const support::gate handler_held, request_held;
    const auto request = [&]() -> asio::awaitable<void> {
        const auto strand = asio::make_strand(co_await asio::this_coro::executor);
        asio::post(strand, [&, wait = handler_held.task()] {
            const std::string* const id = request_id.get();
            wait();
            log.add(id ? *id + current_id() : "none");
        });
        request_held.task()();
        asio::post(strand, note_id(log));
    };
    auto ended = asio::co_spawn(io, request_id.with("r", request), asio::use_future);
    BOOST_REQUIRE(handler_held.await(1));
    request_held.open();
    ended.get();
    handler_held.open();
    BOOST_TEST(log.await(2) == "rr none");
}

/// Reads one-letter requests, and answers each from another pool.
struct keep_alive_session
{
    void read_request()
    {
        // The last request's id must not be bound to the wait for the next.
        asio::async_read(peer, asio::buffer(&letter, 1), [this](error_code error, std::size_t) {
            log.add(current_id());
            if (!error)
                request_id.with(std::string(1, letter), [this] { answer(); });
        });
    }

    void answer()
    {
        const auto write = [this](const std::exception_ptr&, const std::string& id) {
            log.add(id + current_id());
            asio::async_write(peer, asio::buffer(&letter, 1),
                              bind_context([this](error_code, std::size_t) {
                                  log.add(current_id());
                                  read_request();
                              }));
        };
        cpu.async_submit(current_id, bind_context(asio::bind_executor(peer.get_executor(), write)));
    }

    socket peer;
    spillway::pool& cpu;
    transcript& log;
    char letter = 0;
};

BOOST_AUTO_TEST_CASE(a_callback_session_changes_its_id_with_each_request)
{
    transcript log;
    spillway::pool cpu(1);
    spillway::pool io(2, spillway::held);
    keep_alive_session session{socket(asio::make_strand(io)), cpu, log};
    socket client(io);
    asio::local::connect_pair(client, session.peer);
    asio::write(client, asio::buffer("ab", 2));
    client.shutdown(socket::shutdown_send);
    session.read_request();
    io.run();
    BOOST_TEST(log.await() == "none aa a none bb b none");
}

BOOST_AUTO_TEST_CASE(bind_context_keeps_a_handlers_executor_allocator_and_slot)
{
    asio::io_context io;
    asio::cancellation_signal signal;
    std::pmr::monotonic_buffer_resource memory;
    const std::pmr::polymorphic_allocator<char> allocator(&memory);
    const auto strand = asio::make_strand(io);
    std::string seen;
    const auto handler = [&](error_code error) {
        seen = current_id() + ' ' + support::name_of(error);
        BOOST_TEST(strand.running_in_this_thread());
    };
    const auto dressed = asio::bind_executor(
        strand,
        asio::bind_allocator(allocator, asio::bind_cancellation_slot(signal.slot(), handler)));
    auto bound = request_id.with("r", [&] { return bind_context(dressed); });
    BOOST_TEST((asio::get_associated_allocator(bound) == allocator));

    asio::steady_timer timer(io, 1h);
    timer.async_wait(std::move(bound));
    signal.emit(asio::cancellation_type::terminal);
    io.run();
    BOOST_TEST(seen == "r aborted");
}

BOOST_AUTO_TEST_CASE(the_error_handler_sees_the_failed_tasks_context_and_no_other)
{
    transcript log;
    spillway::pool cpu(
        {.core_threads = 1, .queue = spillway::unbounded(), .on_error = note_id(log)});
    const auto failing = []() -> asio::awaitable<void> { co_return fail(); };
    const auto in = [&](const char* id, const std::function<void()>& start) {
        request_id.with(id, start);
        cpu.wait_idle();
    };
    in("posted", [&] { BOOST_TEST(cpu.try_post(fail)); });
    in("handler", [&] { asio::post(cpu, bind_context(fail)); });
    in("executor", [&] { asio::post(bind_context(asio::make_strand(cpu)), fail); });
    in("detached", [&] { cpu.async_submit(fail, asio::detached); });
    in("spawned", [&] { cpu.async_spawn(failing(), asio::detached); });
    in("unbound", [&] { asio::post(cpu, fail); });

    spillway::future<void> unread, anonymous = cpu.submit(fail);
    in("future", [&] { unread = cpu.submit(fail); });
    in("bystander", [&] {
        unread = {};
        anonymous = {};
    });
    BOOST_TEST(log.await() == "posted handler executor detached spawned none future none");
}

BOOST_AUTO_TEST_CASE(a_context_is_released_when_its_task_ends)
{
    const auto value = std::make_shared<int>();
    transcript log;
    asio::cancellation_signal call, spawn;
    spillway::pool cpu(1);
    const support::gate held;
    support::occupy(cpu, held);
    spillway::future<std::string> ran, cancelled;
    attachment.with(value, [&] {
        ran = cpu.submit(current_id);
        cancelled = cpu.submit(current_id);
        BOOST_TEST(cpu.try_post(current_id));
        cpu.async_submit(fail, log.handler(call));
        cpu.async_spawn(note_id_later(log), log.handler(spawn));
    });
    cancelled.cancel();
    BOOST_TEST(value.use_count() == 2);
    held.open();
    cpu.join();
    BOOST_TEST(value.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_propagated_variable_travels_with_a_task_and_never_survives_into_the_next)
{
    transcript log;
    spillway::pool cpu(1);
    const auto note_and_meddle = [&] { log.add('[' + std::exchange(trace_id, "left") + ']'); };
    {
        const auto travels = propagate_trace_id();
        trace_id = "t-1";
        cpu.submit(note_and_meddle);
        asio::post(cpu, note_and_meddle);
        asio::post(cpu, note_and_meddle);
        cpu.wait_idle();
        const auto across_a_timer = [&]() -> asio::awaitable<void> {
            co_await support::sleep_for(1ms);
            note_and_meddle();
        };
        trace_id = "t-2";
        cpu.async_spawn(across_a_timer(), asio::use_future).get();
        asio::steady_timer timer(cpu);
        timer.async_wait([&](error_code) { note_and_meddle(); });
        log.await(5);
        cpu.submit([] {}).get();
        cpu.wait_idle();
    }
    cpu.submit(note_and_meddle).get();
    BOOST_TEST(std::exchange(trace_id, "") == "t-2");
    BOOST_TEST(log.await() == "[t-1] [] [] [t-2] [] []");
}

BOOST_AUTO_TEST_CASE(a_stackful_coroutine_on_a_bound_executor_has_its_own_propagated_variables)
{
    transcript log;
    asio::io_context io;
    const auto travels = propagate_trace_id();
    const auto note = [&] { log.add(current_id() + '[' + trace_id + ']'); };
    const auto body = [&](const asio::yield_context& yield) {
        note();
        asio::post(io, note);
        asio::post(yield);
        note();
    };
    trace_id = "t-1";
    request_id.with("r-1", [&] {
        const asio::any_io_executor executor = io.get_executor();
        asio::spawn(spillway::bind_context(executor), body, asio::detached);
    });
    trace_id = "other";
    io.run();
    BOOST_TEST(std::exchange(trace_id, "") == "other");
    BOOST_TEST(log.await() == "r-1[t-1] none[other] r-1[t-1]");
}

/// A propagator whose functions and captured values each hold `calls`, and count in it.
spillway::propagator counting_propagator(const std::shared_ptr<int>& calls)
{
    return spillway::propagator(spillway::propagation<std::shared_ptr<int>>{
        .capture = [calls] { return ++*calls, calls; },
        .install = [calls](const auto&) { ++*calls; },
        .clear = [calls] { ++*calls; },
    });
}

BOOST_AUTO_TEST_CASE(a_destroyed_propagator_is_freed_for_good_and_leaves_the_others_working)
{
    const auto calls = std::make_shared<int>();
    const auto travels = propagate_trace_id();
    spillway::pool cpu(1);
    const auto seen_by_task = [&] { return cpu.submit([] { return trace_id; }).get(); };
    trace_id = "t";
    {
        const auto brief = counting_propagator(calls);
    }
    BOOST_TEST(calls.use_count() == 1);
    BOOST_TEST(seen_by_task() == "t");

    const auto later = counting_propagator(std::make_shared<int>());
    BOOST_TEST(seen_by_task() == "t");
    cpu.wait_idle();
    BOOST_TEST(*calls == 0);
    trace_id.clear();
}

BOOST_AUTO_TEST_CASE(a_running_task_keeps_a_destroyed_propagators_functions_until_it_ends)
{
    const auto calls = std::make_shared<int>();
    spillway::pool cpu(1);
    const support::gate held;
    {
        const auto brief = counting_propagator(calls);
        cpu.submit(held.task());
        BOOST_REQUIRE(held.await(1));
    }
    held.open();
    cpu.wait_idle();
    BOOST_TEST(calls.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_chain_of_contexts_collects_no_values_of_dead_propagators)
{
    const auto calls = std::make_shared<int>();
    spillway::context last;
    for (int i = 0; i < 10; ++i) {
        const spillway::context_scope task(last);
        const auto brief = counting_propagator(calls);
        last = spillway::context::current();
    }
    BOOST_TEST(calls.use_count() == 2);
}

BOOST_AUTO_TEST_CASE(propagators_come_and_go_beside_running_tasks)
{
    const auto travels = propagate_trace_id();
    spillway::pool cpu(2);
    std::atomic<int> right = 0;
    trace_id = "t";
    for (int i = 0; i < 300; ++i) {
        const spillway::propagator brief(spillway::propagation<int>{
            .capture = [value = std::make_shared<int>()] { return *value; },
            .install = [](int) {},
            .clear = [] {},
        });
        cpu.submit([&] { right += trace_id == "t" ? 1 : 0; });
    }
    cpu.join();
    trace_id.clear();
    BOOST_TEST(right == 300);
}

BOOST_AUTO_TEST_CASE(a_propagator_that_throws_fails_only_its_task)
{
    BOOST_CHECK_THROW(spillway::propagator(spillway::propagation<int>{}), std::invalid_argument);

    transcript log;
    const auto travels = propagate_trace_id();
    const spillway::propagator picky(spillway::propagation<bool>{
        .capture = [] { return trace_id == "bad"; },
        .install = [](bool is_bad) { is_bad ? fail() : void(); },
        .clear = [] {},
        .restore = [](bool) {},
    });
    spillway::pool cpu(1);
    trace_id = "bad";
    auto failed = cpu.submit(log.task("ran"));
    trace_id = "";
    asio::post(cpu, [&] { log.add('[' + trace_id + ']'); });
    BOOST_TEST(support::result_of([&] { failed.get(); }) == "broken");
    BOOST_TEST(log.await(1) == "[]");
}

BOOST_AUTO_TEST_SUITE_END()
