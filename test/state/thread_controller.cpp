// SPDX-License-Identifier: BSL-1.0

// The adaptive thread limit, in simulated time. SPILLWAY_SEEDS sets how many seeds each scenario
// gets and SPILLWAY_FIRST_SEED the first; --log_level=message shows the goodput.

#include "state/thread_controller.hpp"

#include "simulation/scenarios.hpp"
#include "simulation/simulated_pool.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

BOOST_AUTO_TEST_SUITE(thread_control)

using namespace std::chrono_literals;
using namespace simulation;
using spillway::limit_change;
using spillway::detail::load_reading;
using spillway::detail::thread_controller;

static_assert(std::is_nothrow_copy_constructible_v<thread_controller>);
static_assert(std::is_trivially_destructible_v<thread_controller>);

std::uint64_t setting(const char* name, std::uint64_t usual)
{
    const char* text = std::getenv(name); // NOLINT(concurrency-mt-unsafe): there is one thread
    return text ? std::stoull(text) : usual;
}

struct run
{
    scenario plan;
    outcome result;
};

std::vector<run> run_seeds(scenario (*draw)(dice&), std::uint64_t usual_count = 1)
{
    std::vector<run> runs;
    const std::uint64_t first = setting("SPILLWAY_FIRST_SEED", 1);
    for (auto seed = first; seed < first + setting("SPILLWAY_SEEDS", usual_count); ++seed) {
        dice numbers(seed);
        const scenario plan = draw(numbers);
        runs.push_back({plan, simulated_pool(plan, seed).run()});
    }
    return runs;
}

/// The worst of the seeds. Of many, it passes over one in twenty, as the controller can be unlucky.
template <class Measure>
double highest(const std::vector<run>& runs, Measure measure)
{
    std::vector<double> values(runs.size());
    std::ranges::transform(runs, values.begin(), measure);
    std::ranges::sort(values);
    return values[values.size() - 1 - values.size() / 20];
}

double goodput(std::vector<run> runs)
{
    std::ranges::sort(runs, {}, [](const run& each) { return each.result.goodput(); });
    BOOST_TEST_MESSAGE("goodput: least " << runs.front().result.goodput() << ", median "
                                         << runs[runs.size() / 2].result.goodput());
    return 1 - highest(runs, [](const run& each) { return 1 - each.result.goodput(); });
}

void check_settles(const std::vector<run>& runs)
{
    BOOST_TEST(goodput(runs) > 0.9);
    BOOST_TEST(highest(runs, [](const run& each) { return each.result.moves; }) <= 8);
    BOOST_TEST(highest(runs, [](const run& each) {
                   return each.result.mean_limit / each.plan.limits.knee();
               }) < 2.1);
}

BOOST_AUTO_TEST_CASE(it_settles_near_the_knee_of_a_plateau)
{
    check_settles(run_seeds(draw::computation));
    check_settles(run_seeds(draw::distant_service));
    check_settles(run_seeds(draw::connections));
}

BOOST_AUTO_TEST_CASE(it_settles_where_a_dependency_begins_to_thrash)
{
    check_settles(run_seeds(draw::small_thrashing, 3));
    check_settles(run_seeds(draw::large_thrashing));
}

BOOST_AUTO_TEST_CASE(a_dependency_that_fails_fast_does_not_drive_the_limit_up)
{
    const std::vector<run> runs = run_seeds(draw::failing_fast, 2);
    BOOST_TEST(goodput(runs) > 0.8);
    BOOST_TEST(highest(runs, [](const run& each) {
                   return each.result.mean_limit / each.plan.limits.knee();
               }) < 4);
}

BOOST_AUTO_TEST_CASE(it_follows_a_change_in_the_tasks)
{
    BOOST_TEST(goodput(run_seeds(draw::slowdown_without_contention, 2)) > 0.9);
    BOOST_TEST(goodput(run_seeds(draw::slowdown_of_connections, 2)) > 0.9);
    BOOST_TEST(goodput(run_seeds(draw::dearer_mix)) > 0.9);
}

BOOST_AUTO_TEST_CASE(it_follows_a_change_at_a_low_rate)
{
    BOOST_TEST(goodput(run_seeds(draw::low_rate, 12)) > 0.8);
}

BOOST_AUTO_TEST_CASE(it_follows_a_surge_an_outage_and_a_pause)
{
    BOOST_TEST(goodput(run_seeds(draw::surge)) > 0.9);
    BOOST_TEST(goodput(run_seeds(draw::outage)) > 0.9);
    BOOST_TEST(goodput(run_seeds(draw::paused_process)) > 0.9);
}

BOOST_AUTO_TEST_CASE(it_is_not_misled_by_noise_or_by_a_load_near_capacity)
{
    BOOST_TEST(goodput(run_seeds(draw::noisy_machine)) > 0.9);
    BOOST_TEST(goodput(run_seeds(draw::near_capacity)) > 0.9);
    BOOST_TEST(goodput(run_seeds(draw::thrashing_below_capacity)) > 0.9);
}

BOOST_AUTO_TEST_CASE(it_needs_no_deadlines_and_no_particular_queue)
{
    BOOST_TEST(goodput(run_seeds(draw::no_deadlines)) > 0.9);
    BOOST_TEST(goodput(run_seeds(draw::other_queues)) > 0.85);
    BOOST_TEST(goodput(run_seeds(draw::closed_loop)) > 0.9);
}

BOOST_AUTO_TEST_CASE(below_capacity_it_leaves_room_for_bursts)
{
    const auto refused = [](const run& each) { return each.result.refused / each.result.offered; };
    BOOST_TEST(highest(run_seeds(draw::below_capacity, 2), refused) < 0.001);
    BOOST_TEST(highest(run_seeds(draw::few_slow_tasks, 3), refused) < 0.001);
}

scenario patient(scenario plan)
{
    plan.patience = plan.places = forever;
    plan.has_deadlines = false;
    return plan;
}

BOOST_AUTO_TEST_CASE(tasks_that_wait_for_each_other_get_threads_and_give_them_back)
{
    simulated_pool pool(patient({.limits = {.parties = 20}, .batch = 20}), 1);
    pool.run_until(0.5);
    BOOST_TEST(pool.limit() < 15U);
    pool.run_until(1.5);
    BOOST_TEST(pool.ended() == 20U);
    BOOST_TEST(pool.limit() == 1U);
}

BOOST_AUTO_TEST_CASE(threads_stay_while_tasks_keep_waiting_for_each_other)
{
    simulated_pool pool(patient({.limits = {.parties = 20}, .clients = 20}), 1);
    pool.run_until(5);
    BOOST_TEST(pool.ended() > 1000U);
}

BOOST_AUTO_TEST_CASE(a_task_that_never_returns_costs_one_thread)
{
    simulated_pool pool({.limits = {.connections = 4}, .rate = 800, .first_task_hangs = true}, 1);
    const outcome result = pool.run_until(12);
    BOOST_TEST(result.goodput() > 0.9);
    BOOST_TEST(result.mean_limit < 10);
}

BOOST_AUTO_TEST_CASE(tasks_of_a_minute_leave_the_limit_at_no_extreme)
{
    simulated_pool pool(patient({.limits = {.connections = 30}, .work = 60, .batch = 9000}), 1);
    pool.set_reading_interval(0.2);
    BOOST_TEST(pool.run_until(7200).goodput() > 0.9);
    BOOST_TEST(pool.limit() >= 25U);
    BOOST_TEST(pool.limit() <= 75U);
}

/// Drives a controller with tasks in aggregate, on four processors.
struct flooded
{
    void run_for(spillway::duration span, double task_seconds)
    {
        for (const auto end = now.time + span; now.time < end;) {
            load_reading next = now;
            next.workers = next.busy = controller.allowed();
            next.backlog = 1000;
            const double work = 0.005 * std::min(static_cast<double>(next.busy), 4.0);
            const auto ended =
                static_cast<std::uint64_t>(work * noise.between(0.7, 1) / task_seconds);
            next.offered += 3 * ended;
            next.turned_away += 2 * ended;
            next.ended += ended;
            next.run_time.buckets[0] += ended;
            next.run_time.sum += next.busy * load_reading::interval;
            next.time += load_reading::interval;
            review(next);
        }
    }

    void review_idle()
    {
        load_reading next = now;
        next.busy = next.backlog = 0;
        next.time = controller.next_idle_review();
        BOOST_REQUIRE((next.time > now.time));
        review(next);
    }

    void review(const load_reading& next)
    {
        const std::size_t from = controller.chosen();
        const auto change = controller.review(now, next);
        now = next;
        lowest = std::min(lowest, controller.allowed());
        highest = std::max(highest, controller.allowed());
        if (change.has_value() != (controller.chosen() != from))
            BOOST_FAIL("a change must be reported when the chosen limit moves, and only then");
        if (change) {
            BOOST_TEST((change->from == from && change->to == controller.chosen()));
            last_cause = change->why;
        }
    }

    thread_controller controller{1, 200, 1};
    load_reading now{.time = spillway::detail::time_point(1h)};
    dice noise{1};
    std::size_t lowest = 200;
    std::size_t highest = 1;
    limit_change::cause last_cause{};
};

BOOST_FIXTURE_TEST_CASE(tasks_of_50_ns_leave_the_limit_at_no_extreme, flooded)
{
    run_for(20s, 50e-9);
    BOOST_TEST(controller.chosen() >= 4U);
    BOOST_TEST(controller.chosen() <= 6U);
}

BOOST_FIXTURE_TEST_CASE(trials_stay_within_the_bounds, flooded)
{
    controller = thread_controller(2, 3, 2);
    run_for(3s, 50e-6);
    BOOST_TEST(controller.chosen() == 3U);
    BOOST_TEST((last_cause == limit_change::cause::more_throughput));
    BOOST_TEST(lowest == 2U);
    BOOST_TEST(highest == 3U);
}

BOOST_FIXTURE_TEST_CASE(a_start_that_is_too_high_is_corrected, flooded)
{
    controller = thread_controller(1, 200, 200);
    run_for(3s, 50e-6);
    BOOST_TEST(controller.chosen() <= 6U);
}

BOOST_FIXTURE_TEST_CASE(an_unused_limit_decays_slowly_until_no_review_is_wanted, flooded)
{
    controller = thread_controller(2, 200, 100);
    run_for(load_reading::interval, 50e-6);
    const auto start = now.time;
    while (now.time < start + 15s)
        review_idle();
    BOOST_TEST(controller.chosen() > 50U);
    while (controller.next_idle_review() != spillway::detail::never && now.time < start + 5min)
        review_idle();
    BOOST_TEST((controller.next_idle_review() == spillway::detail::never));
    BOOST_TEST(controller.allowed() == 2U);
    BOOST_TEST((last_cause == limit_change::cause::unused));
}

BOOST_AUTO_TEST_SUITE_END()
