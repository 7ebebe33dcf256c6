// SPDX-License-Identifier: BSL-1.0
// Every `async_*` call with every kind of token. Each pair is costly to compile, so the wrappers
// are tried all at once.

#include "support/awaiting.hpp"

#include <spillway/bind_context.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/consign.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context_strand.hpp>
#include <boost/asio/prepend.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

BOOST_AUTO_TEST_SUITE(every_token)

namespace asio = boost::asio;
using boost::system::error_code, boost::system::result;
using spillway::drain_report, spillway::permit;
using support::name_of, support::result_of, support::patience, support::transcript;

int seven()
{
    return 7;
}

int fail()
{
    throw std::runtime_error("broken");
}

asio::awaitable<void> fail_later()
{
    fail();
    co_return;
}

template <class Token>
auto wrapped(Token token)
{
    return spillway::bind_context(asio::bind_cancellation_slot(
        asio::cancellation_slot(),
        asio::bind_allocator(std::allocator<void>(), asio::consign(std::move(token), 0))));
}

/// A handler for any of the calls, which passes on one word for its arguments.
struct listener
{
    void operator()(const std::exception_ptr& error, int = 0) const { hear(name_of(error)); }
    void operator()(const std::exception_ptr&, result<int> got) const
    {
        hear(name_of(got.error()));
    }
    void operator()(error_code error, permit) const { hear(name_of(error)); }
    void operator()(const drain_report& report) const { hear(report.finished ? "drained" : "cut"); }

    std::function<void(std::string)> hear;
};

using erased = asio::any_completion_handler<void(std::exception_ptr), void(std::exception_ptr, int),
                                            void(std::exception_ptr, result<int>),
                                            void(error_code, permit), void(drain_report)>;

/// An executor that Spillway cannot know when it is erased.
struct foreign_executor
{
    template <class Function>
    void execute(Function function) const
    {
        inner.execute(std::move(function));
    }
    bool operator==(const foreign_executor&) const noexcept = default;

    asio::io_context::executor_type inner;
};

thread_local bool is_in_call = false;

/// Makes each call from `io`'s thread, at an open pool and then at a closed one.
template <class MakeToken>
void check_callbacks(asio::io_context& io, MakeToken token_for,
                     const std::function<bool()>& is_in_place)
{
    transcript log;
    spillway::pool cpu(1);
    const listener handler{[&](const std::string& word) {
        log.add(is_in_call ? "inside" : is_in_place() ? word : "misplaced");
        asio::post(io, [&] { io.stop(); });
    }};
    const auto complete = [&](const std::function<void()>& call) {
        io.restart();
        asio::post(io, [&] {
            is_in_call = true;
            call();
            is_in_call = false;
        });
        const auto work = asio::make_work_guard(io);
        io.run_for(patience);
    };
    for (int round = 0; round < 2; ++round) {
        complete([&] { cpu.async_submit(seven, token_for(handler)); });
        complete([&] { cpu.async_offer(seven, token_for(handler)); });
        complete([&] { cpu.async_spawn(fail_later(), token_for(handler)); });
        complete([&] { cpu.async_acquire_permit(token_for(handler)); });
        complete([&] { cpu.async_drain(patience, token_for(handler)); });
    }
    BOOST_TEST(log.await(10) == "ok ok broken ok drained closed closed closed closed drained");
}

BOOST_AUTO_TEST_CASE(callbacks_run_on_their_executors_and_never_inside_the_call)
{
    asio::io_context io;
    const auto anywhere = [] { return true; };
    check_callbacks(io, std::identity(), anywhere);
    check_callbacks(io, wrapped<listener>, anywhere);

    const auto check_on = [&](const auto& strand) {
        check_callbacks(
            io, [&](const listener& handler) { return asio::bind_executor(strand, handler); },
            [&] { return strand.running_in_this_thread(); });
    };
    check_on(asio::make_strand(io));
#ifndef BOOST_ASIO_NO_TS_EXECUTORS
    check_on(asio::io_context::strand(io));
#endif
}

BOOST_AUTO_TEST_CASE(so_do_erased_handlers)
{
    asio::io_context io;
    const asio::any_completion_executor executors[] = {io.get_executor(), asio::make_strand(io),
                                                       foreign_executor{io.get_executor()}};
    using eraser = std::function<erased(const listener&)>;
    for (const auto& executor : executors) {
        const eraser bind = [&](const listener& handler) {
            return erased(asio::bind_executor(executor, handler));
        };
        check_callbacks(io, bind, [&] { return io.get_executor().running_in_this_thread(); });
    }
    check_callbacks(io, eraser([](const listener& handler) { return erased(handler); }),
                    [] { return true; });
}

BOOST_AUTO_TEST_CASE(an_erased_handler_drains_the_pool_that_it_is_bound_to)
{
    transcript log;
    spillway::pool cpu(1);
    const listener handler{[&](const std::string& word) { log.add(word); }};
    cpu.async_drain(patience / 2, erased(asio::bind_executor(cpu, handler)));
    BOOST_TEST(log.await(1) == "drained");
}

/// `get` makes the call that it is given, and waits for the result.
template <class Token, class Get>
void check_blocking(const Token& token, Get get)
{
    spillway::pool cpu(1);
    const auto submit = [&](int (*task)()) {
        return get([&] { return cpu.async_submit(task, Token(token)); });
    };
    const auto offer = [&] { return cpu.async_offer(seven, Token(token)); };
    const auto spawn = [&] { return cpu.async_spawn(fail_later(), Token(token)); };
    const auto acquire = [&] { return cpu.async_acquire_permit(Token(token)); };
    const auto drain = [&] { return cpu.async_drain(patience, Token(token)); };
    BOOST_TEST(submit(seven) == 7);
    BOOST_TEST(result_of([&] { submit(fail); }) == "broken");
    BOOST_TEST(*get(offer) == 7);
    BOOST_TEST(result_of([&] { get(spawn); }) == "broken");
    BOOST_TEST(!!get(acquire));
    BOOST_TEST(get(drain).finished);
    BOOST_TEST(result_of([&] { submit(seven); }) == "closed");
}

BOOST_AUTO_TEST_CASE(futures)
{
    const auto get = [](auto call) { return call().get(); };
    check_blocking(asio::use_future, get);
    check_blocking(wrapped(asio::use_future), get);
}

BOOST_AUTO_TEST_CASE(deferred_calls)
{
    const auto get = [](auto call) { return call()(asio::use_future).get(); };
    check_blocking(asio::deferred, get);
}

BOOST_AUTO_TEST_CASE(stackful_coroutines)
{
    const auto body = [](const asio::yield_context& yield) {
        const auto get = [](auto call) { return call(); };
        check_blocking(yield, get);
        check_blocking(wrapped(yield), get);

        spillway::pool cpu(1);
        BOOST_TEST(name_of(std::get<0>(cpu.async_submit(fail, asio::as_tuple(yield)))) == "broken");
        BOOST_TEST(name_of(std::get<1>(cpu.async_submit(fail, asio::prepend(yield, 1)))) ==
                   "broken");
        BOOST_TEST((cpu.async_submit(seven, asio::append(yield, 1)) == std::tuple(7, 1)));
    };
    asio::io_context io;
    std::string ending;
    asio::spawn(io, body, [&](const std::exception_ptr& error) { ending = name_of(error); });
    io.run();
    BOOST_TEST(ending == "ok");
}

template <class Token>
asio::awaitable<void> await_each(Token token)
{
    spillway::pool cpu(1);
    const int submitted = co_await cpu.async_submit(seven, Token(token));
    const result<int> offered = co_await cpu.async_offer(seven, Token(token));
    BOOST_TEST(submitted + *offered == 14);
    std::string ending;
    try {
        co_await cpu.async_spawn(fail_later(), Token(token));
    } catch (const std::runtime_error& error) {
        ending = error.what();
    }
    BOOST_TEST(ending == "broken");
    const bool has_permit = !!co_await cpu.async_acquire_permit(Token(token));
    const drain_report report = co_await cpu.async_drain(patience, Token(token));
    BOOST_TEST((has_permit && report.finished));
}

BOOST_AUTO_TEST_CASE(awaitables)
{
    support::run_here([] { return await_each(asio::use_awaitable); });
    support::run_here([] { return await_each(wrapped(asio::use_awaitable)); });
}

BOOST_AUTO_TEST_CASE(detached_reports_the_tasks_exception_however_it_is_wrapped)
{
    const auto check = [](const auto& token) {
        support::error_log errors;
        {
            spillway::pool cpu({.queue = spillway::unbounded(), .on_error = errors.handler()});
            cpu.async_submit(fail, std::decay_t<decltype(token)>(token));
            cpu.async_offer(fail, std::decay_t<decltype(token)>(token));
            cpu.async_spawn(fail_later(), std::decay_t<decltype(token)>(token));
            cpu.async_acquire_permit(std::decay_t<decltype(token)>(token));
            cpu.async_drain(patience, std::decay_t<decltype(token)>(token));
            cpu.join();
        }
        BOOST_TEST(errors.count("broken") == 3U);
    };
    check(asio::detached);
    check(wrapped(asio::as_tuple(asio::append(asio::prepend(asio::detached, 1), 2))));

    support::error_log errors;
    spillway::pool cpu({.queue = spillway::unbounded(), .on_error = errors.handler()});
    cpu.async_submit(fail, asio::deferred)(asio::detached);
    cpu.join();
    BOOST_TEST(errors.count("broken") == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
