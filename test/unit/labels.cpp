// SPDX-License-Identifier: BSL-1.0

// Statistics by label, and the list of running tasks.

#include "support/scenarios.hpp"

#include <spillway/spillway.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/test/data/test_case.hpp>

#include <latch>
#include <source_location>

BOOST_AUTO_TEST_SUITE(labels)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

std::string here(std::source_location where = std::source_location::current())
{
    return "labels.cpp:" + std::to_string(where.line());
}

label_stats figures_of(const pool& target, const std::string& name)
{
    const std::vector<label_stats> all = target.stats().by_label;
    const auto found = std::ranges::find(all, name, &label_stats::name);
    return found == all.end() ? label_stats() : *found;
}

// Started, failed, interrupted and refused.
std::string counts_of(const pool& target, const std::string& name)
{
    const label_stats s = figures_of(target, name);
    using std::to_string;
    return to_string(s.started) + ' ' + to_string(s.failed) + ' ' + to_string(s.interrupted) + ' ' +
           to_string(s.refused);
}

void throw_error()
{
    throw std::runtime_error("broken");
}

asio::awaitable<void> nothing_async()
{
    co_return;
}

BOOST_DATA_TEST_CASE(a_label_counts_starts_failures_and_refusals_through_every_call,
                     boost::unit_test::data::make({false, true}), has_hooks)
{
    options settings = one_thread(bounded(8, reject));
    if (has_hooks)
        settings.before_task = nothing;
    pool worker(settings);
    const label kind("export");
    BOOST_TEST(worker.try_post(kind, nothing));
    BOOST_TEST(worker.try_post(kind, throw_error));
    BOOST_TEST(worker.try_post({kind, expire_after(1h)}, throw_error));
    BOOST_TEST(ending_of(worker.submit(kind, throw_error)) == "broken");
    worker.async_offer(kind, nothing, asio::use_future).get().value();
    with(kind, [&] { asio::post(worker, bind_context(throw_error)); });
    worker.wait_idle();

    const gate blocked;
    fill(worker, blocked);
    BOOST_TEST(!worker.try_post(kind, nothing));
    BOOST_TEST(result_of([&] { worker.submit(kind, nothing); }) == "full");
    blocked.open();
    worker.join();

    BOOST_TEST(counts_of(worker, "export") == "6 4 0 2");
}

BOOST_AUTO_TEST_CASE(a_task_with_no_label_is_known_by_the_place_of_its_call)
{
    pool worker(one_thread(unbounded()));
    const std::vector items{1};
    const auto ignore = [](int) {};
    std::vector<std::string> places;
    // clang-format off
    places.push_back(here()); BOOST_TEST(worker.try_post(nothing));
    places.push_back(here()); worker.submit(nothing);
    places.push_back(here()); worker.async_submit(nothing, asio::detached);
    places.push_back(here()); worker.async_offer(priority::low, nothing, asio::detached);
    places.push_back(here()); worker.async_spawn(nothing_async(), asio::detached);
    places.push_back(here()); schedule_after(worker, 0s, nothing);
    places.push_back(here()); task_group(worker).run(nothing);
    places.push_back(here()); for_each(worker, items, ignore);
    // clang-format on
    asio::post(worker, nothing);
    worker.join();

    for (const std::string& place : places)
        BOOST_TEST(figures_of(worker, place).started >= 1U, place);
    BOOST_TEST(worker.stats().by_label.size() == places.size());
}

BOOST_AUTO_TEST_CASE(a_requests_label_follows_it_and_a_call_can_replace_or_drop_it)
{
    pool first(1), second(1);
    const auto name = [] { return std::string(current_label()); };
    const std::string seen = with(label("outer"), [&] {
        return first
            .submit([&] {
                return second.submit(name).get() + ',' + second.submit(label("inner"), name).get() +
                       ',' + second.submit(label(""), name).get();
            })
            .get();
    });
    BOOST_TEST(seen == "outer,inner,");
    BOOST_TEST(counts_of(second, "outer") == "1 0 0 0");
    BOOST_TEST(counts_of(second, "inner") == "1 0 0 0");
}

BOOST_AUTO_TEST_CASE(worker_time_goes_to_the_slow_kind_among_fast_ones)
{
    pool worker(1, held);
    const label slow("slow"), fast("fast");
    for (int i = 0; i < 2000; ++i) {
        if (i % 100 == 1) // a task that takes time is what this measures
            BOOST_REQUIRE(worker.try_post(slow, [] { std::this_thread::sleep_for(3ms); }));
        BOOST_REQUIRE(worker.try_post(fast, nothing));
        asio::post(worker, nothing);
    }
    worker.run();

    BOOST_TEST(counts_of(worker, "slow") == "20 0 0 0");
    BOOST_TEST(counts_of(worker, "fast") == "2000 0 0 0");
    BOOST_TEST((figures_of(worker, "slow").worker_time >= 60ms));
    const pool_stats s = worker.stats();
    BOOST_TEST((s.by_label[0].worker_time + s.by_label[1].worker_time <= s.run_time.sum + 1ms));
}

BOOST_AUTO_TEST_CASE(tasks_that_expire_or_are_evicted_are_refusals_of_their_own_label)
{
    pool worker(one_thread(bounded(1, discard_oldest)));
    const gate blocked;
    asio::post(worker, blocked.task());
    BOOST_REQUIRE(blocked.await(1));

    BOOST_TEST(ending_of(worker.submit({label("late"), expire_after(1ms)}, nothing)) == "expired");
    BOOST_TEST(worker.try_post(label("old"), nothing));
    BOOST_TEST(worker.try_post(label("new"), nothing));
    blocked.open();
    worker.join();
    BOOST_TEST(counts_of(worker, "late") == "0 0 0 1");
    BOOST_TEST(counts_of(worker, "old") == "0 0 0 1");
    BOOST_TEST(counts_of(worker, "new") == "1 0 0 0");
}

BOOST_AUTO_TEST_CASE(labels_past_the_limit_are_counted_together_and_leave_room_for_places)
{
    pool workers(2);
    {
        std::vector<std::jthread> producers;
        producers.reserve(2);
        for (int thread = 0; thread < 2; ++thread) {
            producers.emplace_back([&] {
                for (int i = 0; i < 10'000; ++i)
                    static_cast<void>(workers.try_post(label(std::to_string(i)), nothing));
            });
        }
    }
    const std::string place = (workers.submit(nothing), here());
    workers.join();

    BOOST_TEST(workers.stats().by_label.size() == pool_stats::most_labels + 2);
    BOOST_TEST(counts_of(workers, place) == "1 0 0 0");
    BOOST_TEST(figures_of(workers, std::string(label_stats::others)).started ==
               2 * (10'000 - pool_stats::most_labels));
    BOOST_CHECK_THROW(label(std::string(label::longest_name + 1, 'x')), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(running_lists_label_age_thread_and_context_oldest_first)
{
    const context_slot<int> request;
    pool workers(3);
    BOOST_TEST(workers.running().empty());

    const gate blocked;
    std::thread::id thread;
    const auto began = std::chrono::steady_clock::now();
    request.with(7, [&] {
        workers.submit({label("report"), tenant("acme")}, [&, wait = blocked.task()] {
            thread = std::this_thread::get_id();
            wait();
        });
    });
    BOOST_REQUIRE(blocked.await(1));
    const std::string place = (workers.submit(blocked.task()), here());
    BOOST_REQUIRE(blocked.await(2));
    asio::post(workers, blocked.task());
    BOOST_REQUIRE(blocked.await(3));

    const std::vector<running_task> tasks = workers.running();
    BOOST_REQUIRE(tasks.size() == 3U);
    BOOST_TEST(tasks[0].label == "report");
    BOOST_TEST(tasks[0].tenant == "acme");
    BOOST_TEST(tasks[0].thread == thread);
    BOOST_TEST((request.get(tasks[0].context) && *request.get(tasks[0].context) == 7));
    BOOST_TEST((tasks[0].age > tasks[1].age));
    BOOST_TEST((tasks[0].age <= std::chrono::steady_clock::now() - began));
    BOOST_TEST(tasks[1].label == place);
    BOOST_TEST(!request.get(tasks[1].context));
    BOOST_TEST(tasks[2].label.empty());
    BOOST_TEST(workers.stats().oldest_tasks.at(0).label == "report");

    blocked.open();
    BOOST_TEST(eventually([&] { return workers.running().empty(); }));
}

BOOST_AUTO_TEST_CASE(a_task_that_is_stuck_on_its_caller_is_listed_and_timed)
{
    pool worker(one_thread(synchronous(caller_runs)));
    const gate blocked;
    fill(worker, blocked);
    {
        const std::jthread caller([&] { worker.submit(label("inline"), blocked.task()); });
        BOOST_REQUIRE(blocked.await(2));
        const std::vector<running_task> tasks = worker.running();
        blocked.open();
        BOOST_REQUIRE(tasks.size() == 2U);
        const auto found = std::ranges::find(tasks, true, &running_task::on_caller);
        BOOST_TEST(
            (found != tasks.end() && found->label == "inline" && found->thread == caller.get_id()));
    }
    worker.join();
    const pool_stats s = worker.stats();
    BOOST_TEST((std::vector{s.completed, s.workers_ran, s.run_time.count(),
                            s.caller_run_time.count()} == std::vector<std::uint64_t>{2, 1, 1, 1}));
}

template <class Wait>
asio::awaitable<void> block_after_a_timer(Wait wait)
{
    asio::steady_timer timer(co_await asio::this_coro::executor, 1ms);
    co_await timer.async_wait(asio::use_awaitable);
    wait();
}

BOOST_AUTO_TEST_CASE(a_coroutine_that_is_stuck_in_a_later_step_is_named)
{
    pool workers(2);
    const gate blocked;
    workers.async_spawn(label("page"), block_after_a_timer(blocked.task()), asio::detached);
    BOOST_REQUIRE(blocked.await(1));
    auto second = block_after_a_timer(blocked.task());
    const std::string place = (workers.async_spawn(std::move(second), asio::detached), here());
    BOOST_REQUIRE(blocked.await(2));

    std::vector<std::string> names;
    for (const running_task& task : workers.running())
        names.push_back(task.label);
    std::ranges::sort(names);
    BOOST_TEST(names == (std::vector<std::string>{place, "page"}),
               boost::test_tools::per_element());
}

asio::awaitable<void> work_in_a_later_step_and_fail()
{
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    co_await block_after_a_timer([] { std::this_thread::sleep_for(20ms); });
    throw_error();
}

BOOST_AUTO_TEST_CASE(a_coroutine_counts_once_and_has_the_time_of_all_its_steps)
{
    for (const bool through_base : {false, true}) {
        pool worker(one_thread(unbounded()), held);
        worker.async_spawn(label("page"), work_in_a_later_step_and_fail(), asio::detached);
        auto second = work_in_a_later_step_and_fail();
        const std::string place = (worker.async_spawn(std::move(second), asio::detached), here());
        through_base ? worker.io_context::run() : worker.run();

        for (const std::string& name : {std::string("page"), place}) {
            BOOST_TEST(counts_of(worker, name) == "1 1 0 0");
            BOOST_TEST((figures_of(worker, name).worker_time >= 5ms));
        }
        BOOST_TEST(worker.stats().failed == 2U);
    }
}

BOOST_AUTO_TEST_CASE(contexts_can_be_read_while_their_tasks_come_and_go)
{
    const context_slot<std::string> request;
    pool workers({.core_threads = 2, .queue = bounded(4, caller_runs)});
    const std::jthread producer([&](const std::stop_token& stop) {
        for (int i = 0; !stop.stop_requested(); ++i) {
            const std::string name = std::to_string(i % 5);
            request.with(name,
                         [&] { workers.submit(label(name), [] { std::this_thread::yield(); }); });
        }
    });

    int seen = 0;
    BOOST_TEST(eventually([&] {
        for (const running_task& task : workers.running()) {
            if (const std::string* const name = request.get(task.context)) {
                BOOST_REQUIRE(*name == task.label);
                ++seen;
            }
        }
        return seen >= 100;
    }));
}

BOOST_AUTO_TEST_CASE(hooks_know_their_tasks_label_and_wait)
{
    std::vector<task_details> seen;
    options settings = one_thread(unbounded());
    settings.after_task = [&](outcome) { seen.push_back(current_task().value_or(task_details())); };
    pool worker(settings, held);
    worker.submit(label("first"), nothing);
    const std::string place = (worker.submit(nothing), here());
    const auto queued = std::chrono::steady_clock::now();
    BOOST_TEST(!current_task());
    const duration least = std::chrono::steady_clock::now() - queued;
    worker.run();

    BOOST_REQUIRE(seen.size() == 2U);
    BOOST_TEST(seen[0].label == "first");
    BOOST_TEST(seen[1].label == place);
    BOOST_TEST((seen[1].queue_wait > least));
}

BOOST_AUTO_TEST_CASE(the_alert_names_the_stuck_task_as_text_and_is_raised_in_its_context)
{
    const context_slot<int> request;
    pool worker({.name = "stuck", .core_threads = 1, .queue = unbounded()});
    const gate blocked;
    request.with(7, [&] { worker.submit(label("a\"b\nc\xff"), blocked.task()); });
    BOOST_REQUIRE(blocked.await(1));

    std::promise<std::string> raised;
    const monitor watcher({.check_interval = 1ms,
                           .thresholds = {.stuck_task = 1ms},
                           .on_alert = [&](const alert& change) {
                               if (change.kind == alert_kind::stuck_task && change.raised)
                                   raised.set_value(
                                       std::to_string(request.get() ? *request.get() : 0) + ' ' +
                                       change.message);
                           }});
    const std::string message = raised.get_future().get();
    BOOST_TEST(
        message.starts_with(R"(7 pool "stuck": stuck_task raised: "a\"b\x0ac\xff" has run for )"),
        message);
}

BOOST_AUTO_TEST_CASE(an_overload_alert_names_what_took_the_time_since_the_last_check)
{
    pool_stats s;
    s.by_label = {{.name = "old", .worker_time = 100s}, {.name = "export", .worker_time = 1s}};
    alert_tracker tracker("db");
    tracker.observe(s, {});
    s.rejected = 5;
    s.by_label[0].worker_time += 1s;
    s.by_label[1].worker_time += 2s;
    alert_tracker of_handlers = tracker;
    BOOST_TEST(
        tracker.observe(s, {}).at(0).message.ends_with("most worker time went to \"export\""));

    s.run_time.sum = 10s;
    BOOST_TEST(of_handlers.observe(s, {}).at(0).message.ends_with("since the last check"));
}

BOOST_AUTO_TEST_SUITE_END()
