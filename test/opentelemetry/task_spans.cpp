// SPDX-License-Identifier: BSL-1.0

// What `traced` records.

#include "opentelemetry/tracing.hpp"

BOOST_FIXTURE_TEST_SUITE(task_spans, support::tracing)

using namespace spillway;
using namespace support;
using otel::trace::StatusCode;

BOOST_AUTO_TEST_CASE(a_span_has_the_pool_label_wait_and_ending)
{
    options settings = one_thread(unbounded());
    settings.name = "db";
    pool db(traced(settings, tracer), held);
    under("request", [&] {
        db.submit(label("read"), [&] { mark("query"); });
        BOOST_TEST(db.try_post(label("write"), [] { throw std::runtime_error("no room"); }));
    });
    db.submit(label("untraced"), [&] { mark("root"); });
    db.run();
    BOOST_TEST(forest() == "request(read(query) write) root");
    BOOST_TEST(attribute("read", "spillway.pool") == "db");
    BOOST_TEST(attribute("read", "spillway.label") == "read");
    BOOST_TEST(attribute<double>("read", "spillway.queue_wait") > 0);
    BOOST_TEST(attribute("read", "spillway.outcome") == "completed");
    BOOST_TEST((span_named("read").GetStatus() == StatusCode::kUnset));
    BOOST_TEST(attribute("write", "spillway.outcome") == "failed");
    BOOST_TEST((span_named("write").GetStatus() == StatusCode::kError));
}

BOOST_AUTO_TEST_CASE(the_users_hooks_run_in_the_span_and_may_throw)
{
    options settings = one_thread(unbounded());
    const auto mark_and_throw = [this](const char* name) {
        return [this, name](auto...) {
            mark(name);
            throw std::runtime_error(name);
        };
    };
    settings.before_task = mark_and_throw("before");
    settings.after_task = mark_and_throw("after");
    pool cpu(traced(settings, tracer), held);
    under("request", [&] { cpu.submit(label("task"), [&] { mark("body"); }); });
    cpu.run();
    BOOST_TEST(forest() == "request(task(after before body))");
}

BOOST_AUTO_TEST_CASE(a_refused_task_has_a_span_that_its_producer_does_not_keep)
{
    options settings = one_thread(bounded(1, reject));
    settings.on_refusal = marker("hook");
    pool cpu(traced(settings, tracer));
    const gate blocked;
    occupy(cpu, blocked);
    under("a", [&] { cpu.submit(label("evicted"), [] {}); });
    under("b", [&] {
        BOOST_TEST(!cpu.try_post(label("refused"), [] {}));
        cpu.submit({label("evictor"), discard_oldest}, [] {});
        mark("next");
    });
    blocked.open();
    cpu.join();
    BOOST_TEST(forest() == "a(evicted(hook)) b(evictor next refused(hook))");
    BOOST_TEST(attribute("evicted", "spillway.outcome") == "dropped");
    BOOST_TEST(attribute("refused", "spillway.outcome") == "rejected");
    BOOST_TEST((span_named("refused").GetStatus() == StatusCode::kError));
}

BOOST_AUTO_TEST_CASE(a_task_that_runs_inside_another)
{
    pool cpu(traced(one_thread(synchronous(caller_runs)), tracer));
    under("request", [&] {
        cpu.submit(label("outer"),
                   [&] {
                       cpu.submit(label("inner"), [&] { mark("first"); }).get();
                       mark("second");
                   })
            .get();
    });
    cpu.join();
    BOOST_TEST(forest() == "request(outer(inner(first) second))");
    BOOST_TEST(attribute("outer", "spillway.outcome") == "completed");
}

BOOST_AUTO_TEST_CASE(a_coroutine_keeps_its_own_span_through_every_step)
{
    pool cpu(traced(one_thread(unbounded()), tracer), held);
    const auto body = [&]() -> asio::awaitable<void> {
        mark("first");
        co_await suspend();
        mark("second");
    };
    under("request", [&] { cpu.async_spawn(label("start"), body, asio::detached); });
    cpu.run();
    BOOST_TEST(forest() == "request(first second start)");
}

BOOST_AUTO_TEST_CASE(a_chain_of_tasks_does_not_keep_its_earlier_spans)
{
    pool cpu(traced(one_thread(unbounded()), tracer), held);
    const auto parent = start("root")->GetContext();
    std::vector<std::weak_ptr<otel::trace::Span>> spans;
    std::function<void()> link = [&] {
        if (spans.size() == 10) {
            BOOST_TEST(spans.front().expired());
            return;
        }
        const std::shared_ptr<otel::trace::Span> span =
            std::make_shared<otel::trace::DefaultSpan>(parent);
        spans.emplace_back(span);
        with_span(span, [&] { cpu.submit(link); });
    };
    link();
    cpu.run();
    BOOST_TEST(spans.size() == 10U);
}

BOOST_AUTO_TEST_CASE(a_manual_pool_neither_takes_nor_changes_its_drivers_span)
{
    options settings = one_thread(unbounded());
    settings.max_queue_time = std::chrono::seconds(3);
    pool fake(traced(settings, tracer), manual);
    under("request", [&] {
        fake.submit(label("late"), [] {});
        fake.advance(std::chrono::seconds(4));
        fake.submit(label("task"), [&] { mark("body"); });
    });
    asio::post(fake, marker("unbound"));
    fake.advance(std::chrono::seconds(2));
    {
        const Scope scope(start("driver"));
        fake.run_until_idle();
        mark("own");
    }
    BOOST_TEST(forest() == "driver(own) request(late task(body)) unbound");
    BOOST_TEST(attribute("late", "spillway.outcome") == "expired");
    BOOST_TEST(attribute<double>("task", "spillway.queue_wait") == 2);
}

BOOST_AUTO_TEST_CASE(a_tracer_is_required)
{
    BOOST_CHECK_THROW(traced(one_thread(unbounded()), {}), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
