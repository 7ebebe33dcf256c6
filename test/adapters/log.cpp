// SPDX-License-Identifier: BSL-1.0

#include "support/pools.hpp"

#include <spillway/future.hpp>
#include <spillway/log.hpp>

#include <boost/asio/post.hpp>
#include <boost/log/attributes/constant.hpp>
#include <boost/log/attributes/scoped_attribute.hpp>
#include <boost/log/attributes/value_extraction.hpp>
#include <boost/log/sinks/async_frontend.hpp>
#include <boost/log/sinks/basic_sink_backend.hpp>
#include <boost/log/sinks/bounded_fifo_queue.hpp>
#include <boost/log/sinks/drop_on_overflow.hpp>
#include <boost/test/unit_test.hpp>

#include <atomic>

BOOST_AUTO_TEST_SUITE(logging_adapter)

using namespace std::chrono_literals;
namespace logging = boost::log;
using level = logging::trivial::severity_level;

std::string text(const logging::record_view& record, const char* attribute)
{
    return logging::extract_or_default<std::string>(attribute, record, std::string("-"));
}

/// An asynchronous sink with no thread, so its records are read late, and by another thread.
struct collected
{
    struct backend : logging::sinks::basic_sink_backend<logging::sinks::synchronized_feeding>
    {
        void consume(const logging::record_view& record) { records.push_back(record); }
        std::vector<logging::record_view> records;
    };

    // The default queue's atomics are in the compiled library, where ThreadSanitizer is blind.
    using frontend = logging::sinks::asynchronous_sink<
        backend, logging::sinks::bounded_fifo_queue<100'000, logging::sinks::drop_on_overflow>>;

    collected() { core->add_sink(sink); }

    ~collected()
    {
        core->remove_sink(sink);
        core->reset_filter();
        core->set_global_attributes({});
    }

    /// The records of an event; "-" for the user's own.
    std::vector<logging::record_view> records(const std::string& event) const
    {
        sink->feed_records();
        std::vector<logging::record_view> found = sink->locked_backend()->records;
        std::erase_if(found, [&](const auto& record) { return text(record, "Event") != event; });
        return found;
    }

    std::uint64_t count(const std::string& event) const
    {
        std::uint64_t sum = 0;
        for (const logging::record_view& record : records(event))
            sum += logging::extract_or_throw<std::uint64_t>("Count", record);
        return sum;
    }

    /// The user's own records, as "message=tag ".
    std::string tags() const
    {
        std::string all;
        for (const logging::record_view& record : records("-"))
            all += text(record, "Message") + '=' + text(record, "Tag") + ' ';
        return all;
    }

    const logging::core_ptr core = logging::core::get();
    const boost::shared_ptr<frontend> sink = boost::make_shared<frontend>(false);
};

level level_of(const logging::record_view& record)
{
    return logging::extract_or_throw<level>("Severity", record);
}

auto says(const char* message)
{
    return [message] { BOOST_LOG_TRIVIAL(info) << message; };
}

BOOST_FIXTURE_TEST_CASE(a_storm_of_refusals_is_one_record_with_a_count, collected)
{
    spillway::pool db(spillway::logged(
        {.name = "d\"b\n", .core_threads = 1, .queue = spillway::synchronous(spillway::reject)},
        {.channel = "pools", .interval = 1h}));
    const support::gate held;
    support::fill(db, held);
    for (int i = 0; i < 1000; ++i)
        BOOST_REQUIRE(!db.try_post([] {}));
    held.open();
    db.join();

    BOOST_REQUIRE(records("full").size() == 1U);
    const logging::record_view storm = records("full")[0];
    BOOST_TEST(text(storm, "Message") == R"(pool "d\"b\x0a": 1000 refused: the pool is full)");
    BOOST_TEST(text(storm, "Pool") == R"(d"b\x0a)");
    BOOST_TEST(text(storm, "Channel") == "pools");
    BOOST_TEST(level_of(storm) == level::warning);
    BOOST_TEST(count("full") == 1000U);
    BOOST_TEST(count("terminated") == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_refusal_for_a_deadline_is_not_called_a_full_pool, collected)
{
    spillway::pool db(
        spillway::logged(support::one_thread(spillway::unbounded()), {.interval = 1h}));
    BOOST_CHECK_THROW(db.submit(spillway::deadline(0s), [] {}).get(), spillway::refused);
    db.join();

    BOOST_TEST(text(records("deadline_exceeded").at(0), "Message") ==
               R"(pool "pool": 1 refused: the deadline could not be met)");
    BOOST_TEST(count("full") == 0U);
}

BOOST_FIXTURE_TEST_CASE(moves_of_the_limit_say_why_and_end_at_the_limit_in_force, collected)
{
    using enum spillway::limit_change::cause;
    std::vector<std::size_t> limits;
    spillway::options settings = support::one_thread(spillway::unbounded());
    settings.on_limit_change = [&](spillway::limit_change change) { limits.push_back(change.to); };
    settings = spillway::logged(std::move(settings), {.interval = 1h, .burst = 1});
    settings.on_limit_change({1, 4, stall});
    settings.on_limit_change({4, 8, more_throughput});
    settings.on_limit_change({8, 6, no_gain});
    settings.on_termination();

    const auto moves = records("limit_changed");
    BOOST_REQUIRE(moves.size() == 2U);
    BOOST_TEST(text(moves[0], "Message") == R"(pool "pool": the thread limit moved from 1 to 4: )" +
                                                std::string(describe(stall)));
    BOOST_TEST(text(moves[1], "Message") ==
               R"(pool "pool": 2 more moves of the thread limit, the last from 8 to 6: )" +
                   std::string(describe(no_gain)));
    BOOST_TEST(level_of(moves[0]) == level::info);
    BOOST_TEST(count("limit_changed") == 3U);
    BOOST_TEST(limits == (std::vector<std::size_t>{4, 8, 6}));
}

BOOST_FIXTURE_TEST_CASE(no_count_is_lost_to_a_race_or_waits_for_another_event, collected)
{
    spillway::pool db(
        spillway::logged(support::one_thread(spillway::unbounded()), {.interval = 100us}));
    db.close();
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
        caller = std::jthread([&] {
            for (int i = 0; i < 2000; ++i)
                static_cast<void>(db.try_post([] {}));
        });
    }
    callers.clear();
    BOOST_TEST(support::eventually([&] { return count("closed") == 8000; }));
}

BOOST_FIXTURE_TEST_CASE(refusals_after_termination_are_written_when_the_pool_goes, collected)
{
    {
        spillway::pool db(
            spillway::logged(support::one_thread(spillway::unbounded()), {.interval = 1h}));
        db.join();
        BOOST_TEST(!db.try_post([] {}));
    }
    BOOST_TEST(support::eventually([&] { return count("closed") == 1; }));
}

BOOST_FIXTURE_TEST_CASE(the_first_failures_are_written_in_their_context_and_hooks_stay, collected)
{
    const spillway::context_slot<std::string> request_id;
    core->add_global_attribute("Tag", spillway::slot_attribute(request_id));
    std::atomic<int> starts = 0, stops = 0, refusals = 0, terminations = 0;
    support::error_log errors;
    spillway::pool db(spillway::logged({.core_threads = 1,
                                        .queue = spillway::unbounded(),
                                        .on_thread_start = [&] { ++starts; },
                                        .on_thread_stop = [&] { ++stops; },
                                        .on_refusal = [&](auto) { ++refusals; },
                                        .on_termination = [&] { ++terminations; },
                                        .on_error = errors.handler()},
                                       {.interval = 1h, .burst = 2}));
    for (int i = 0; i < 10; ++i) {
        request_id.with("r-" + std::to_string(i), [&] {
            BOOST_REQUIRE(db.try_post([] { throw std::runtime_error("no\nrows"); }));
        });
    }
    db.join();
    BOOST_TEST(!db.try_post([] {}));

    const auto failures = records("failed");
    BOOST_REQUIRE(failures.size() == 3U);
    BOOST_TEST(text(failures[1], "Message") == R"(pool "pool": unhandled exception: no\x0arows)");
    BOOST_TEST(text(failures[1], "Tag") == "r-1");
    BOOST_TEST(level_of(failures[1]) == level::error);
    BOOST_TEST(text(failures[2], "Message") == R"(pool "pool": 8 more unhandled exceptions)");
    BOOST_TEST(count("failed") == 10U);
    BOOST_TEST(count("thread_started") + count("thread_stopped") == 2U);
    BOOST_TEST(errors.count("rows") == 10U);
    BOOST_TEST((starts == 1 && stops == 1 && refusals == 1 && terminations == 1));
}

BOOST_FIXTURE_TEST_CASE(a_log_that_throws_skips_no_hook_and_loses_no_count, collected)
{
    core->set_filter([](const auto&) -> bool { throw std::runtime_error("disk full"); });
    bool started = false;
    spillway::options settings = support::one_thread(spillway::unbounded());
    settings.on_thread_start = [&] { started = true; };
    {
        spillway::pool db(spillway::logged(std::move(settings), {.interval = 1h}));
        db.submit([] {}).get();
        db.close();
        BOOST_TEST(!db.try_post([] {}));
        db.join();
        core->reset_filter();
    }
    BOOST_TEST(started);
    BOOST_TEST(support::eventually([&] { return count("closed") == 1; }));
}

BOOST_FIXTURE_TEST_CASE(an_incident_and_a_stop_are_logged_in_the_users_severity, collected)
{
    const spillway::log_options how{
        .severity = [](level of) { return logging::attributes::make_constant(10 * int{of}); }};
    spillway::logged(support::one_thread(spillway::unbounded()), how)
        .on_error(std::make_exception_ptr(
            spillway::incident(spillway::incident::cause::tasks_abandoned, "3 abandoned")));
    spillway::log_report({.error = std::make_exception_ptr(std::runtime_error("no acceptor")),
                          .pools =
                              [] {
                                  std::vector<spillway::stopped_pool> pools(2);
                                  pools[0].drain.finished = true;
                                  return pools;
                              }()},
                         how);
    for (const auto& [event, severity] :
         {std::pair{"incident", 40}, {"stop_failed", 40}, {"drained", 20}, {"not_drained", 30}})
        BOOST_TEST(logging::extract_or_throw<int>("Severity", records(event).at(0)) == severity);
    BOOST_CHECK_THROW(
        spillway::logged(support::one_thread(spillway::unbounded()), {.interval = 0s}),
        std::invalid_argument);
}

BOOST_FIXTURE_TEST_CASE(the_monitor_logs_and_keeps_its_own_handlers, collected)
{
    spillway::pool db({.name = "db", .queue = spillway::unbounded()});
    db.close();
    std::atomic<int> lines = 0, alerts = 0;
    const spillway::monitor watch(spillway::logged({.check_interval = 1ms,
                                                    .status_interval = 1ms,
                                                    .thresholds = {.clear_after = 0s},
                                                    .on_status = [&](auto&&...) { ++lines; },
                                                    .on_alert = [&](auto&&) { ++alerts; }}));
    BOOST_TEST(!db.try_post([] {}));
    BOOST_REQUIRE(support::eventually([&] { return lines > 0 && alerts == 2; }));
    BOOST_TEST(text(records("status").at(0), "Pool") == "db");
    BOOST_TEST(level_of(records("refusals").at(0)) == level::warning);
    BOOST_TEST(level_of(records("refusals").at(1)) == level::info);
}

BOOST_FIXTURE_TEST_CASE(a_slot_is_read_where_the_record_is_made, collected)
{
    const spillway::context_slot<std::string> request_id;
    core->add_global_attribute("Tag", spillway::slot_attribute(request_id));
    spillway::pool cpu(1);
    request_id.with("r-1", [&] { cpu.submit(says("task")).get(); });
    cpu.submit(says("next")).get();
    request_id.with("the sink's", [&] { BOOST_TEST(tags() == "task=r-1 next=- "); });
}

BOOST_FIXTURE_TEST_CASE(a_record_made_in_a_labelled_task_has_the_label_on_one_line, collected)
{
    core->add_global_attribute("Tag", spillway::label_attribute());
    spillway::pool cpu(1);
    cpu.submit(spillway::label("ex\nport"), says("task")).get();
    cpu.submit(says("next")).get();
    BOOST_TEST(tags() == R"(task=ex\x0aport next=- )");
}

struct propagating : collected
{
    const spillway::propagator carried = spillway::propagate_log_attributes();
};

BOOST_FIXTURE_TEST_CASE(a_stuck_task_is_named_with_its_requests_attributes, propagating)
{
    const spillway::context_slot<std::string> request_id;
    core->add_global_attribute("RequestId", spillway::slot_attribute(request_id));
    core->add_global_attribute("Label", spillway::label_attribute());
    spillway::pool db(1);
    const support::gate held;
    request_id.with("r-1", [&] {
        BOOST_LOG_SCOPED_THREAD_TAG("Tag", "nightly");
        BOOST_REQUIRE(db.try_post(spillway::label("ex\nport"), held.task()));
    });
    BOOST_REQUIRE(held.await(1));
    const spillway::monitor watch(
        spillway::logged({.check_interval = 1ms, .thresholds = {.stuck_task = 1ms}}));
    BOOST_REQUIRE(support::eventually([&] { return !records("stuck_task").empty(); }));

    const logging::record_view line = records("stuck_task").at(0);
    BOOST_TEST(text(line, "Message").find(R"("ex\x0aport" has run for)") != std::string::npos);
    BOOST_TEST(text(line, "RequestId") == "r-1");
    BOOST_TEST(text(line, "Label") == R"(ex\x0aport)");
    BOOST_TEST(text(line, "Tag") == "nightly");
}

BOOST_FIXTURE_TEST_CASE(a_scoped_tag_reaches_the_task_and_its_child_but_not_the_next, propagating)
{
    spillway::pool cpu(1);
    {
        BOOST_LOG_SCOPED_THREAD_TAG("Tag", "r-1");
        cpu.submit([&] {
               says("task")();
               return cpu.submit(says("child"));
           })
            .get()
            .get();
    }
    boost::asio::post(cpu, says("next"));
    boost::asio::post(cpu, [] {
        BOOST_LOG_SCOPED_THREAD_TAG("Tag", "own");
        says("last")();
    });
    cpu.join();
    BOOST_TEST(tags() == "task=r-1 child=r-1 next=- last=own ");
}

BOOST_FIXTURE_TEST_CASE(what_a_task_leaves_on_its_thread_does_not_reach_the_next, propagating)
{
    const auto leaks = [this] {
        core->add_thread_attribute("Tag", logging::attributes::make_constant(std::string("leak")));
    };
    spillway::pool cpu(1);
    cpu.submit(leaks).get();
    boost::asio::post(cpu, says("a"));
    boost::asio::post(cpu, leaks);
    boost::asio::post(cpu, says("b"));
    {
        BOOST_LOG_SCOPED_THREAD_TAG("Tag", "r-2");
        cpu.submit(says("c")).get();
    }
    cpu.submit(says("d")).get();
    BOOST_TEST(tags() == "a=- b=- c=r-2 d=- ");
}

BOOST_FIXTURE_TEST_CASE(a_task_that_runs_on_its_caller_leaves_the_callers_guard_whole, propagating)
{
    core->add_global_attribute("Tag", logging::attributes::make_constant(std::string("global")));
    spillway::pool cpu(support::one_thread(spillway::synchronous(spillway::caller_runs)));
    const support::gate held;
    support::fill(cpu, held);
    {
        BOOST_LOG_SCOPED_THREAD_TAG("Tag", "r-1");
        boost::asio::post(cpu, says("posted"));
        cpu.submit(says("submitted")).get();
        says("caller")();
    }
    says("after")();
    BOOST_TEST(cpu.stats().caller_ran == 2U);
    BOOST_TEST(tags() == "posted=global submitted=r-1 caller=r-1 after=global ");
    BOOST_TEST(core->get_thread_attributes().empty());
}

BOOST_FIXTURE_TEST_CASE(an_attached_threads_guard_outlives_the_tasks, propagating)
{
    spillway::pool cpu(0);
    boost::asio::post(cpu, says("first"));
    boost::asio::post(cpu, says("second"));
    {
        BOOST_LOG_SCOPED_THREAD_TAG("Tag", "main");
        cpu.join();
        BOOST_TEST(core->get_thread_attributes().size() == 1U);
    }
    BOOST_TEST(tags().ends_with("second=- "));
    BOOST_TEST(core->get_thread_attributes().empty());
}

BOOST_AUTO_TEST_SUITE_END()
