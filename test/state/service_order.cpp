// SPDX-License-Identifier: BSL-1.0

#include "state/service_order.hpp"

#include <boost/test/unit_test.hpp>

#include <deque>
#include <map>
#include <random>
#include <string>

BOOST_AUTO_TEST_SUITE(service_orders)

using namespace spillway;
using namespace spillway::detail;
using namespace std::chrono_literals;
using enum priority;

struct played_order
{
    struct task : order_entry
    {
        char letter = 0;
        duration cost{};
    };

    flow& flow_of(priority rank, const std::string& tenant, unsigned weight = 1)
    {
        const auto name = std::make_shared<tenant_name>(tenant_name{tenant, tenant.size(), weight});
        tenant_ptr displaced;
        if (tenant.empty())
            return order.flows().anonymous(rank);
        if (!order.flows().find_or_make(rank, name, displaced))
            order.flows().add_spare(std::make_unique<flow>());
        return *order.flows().find_or_make(rank, name, displaced);
    }

    task& add(char letter, flow& owner, duration cost = 1ms, key_line* line = nullptr)
    {
        task& added = tasks.emplace_back();
        added.letter = letter;
        added.cost = cost;
        added.owner = &owner;
        added.line = line;
        added.identity = &added;
        order.add(added, true);
        return added;
    }

    void add_many(std::size_t count, char letter, flow& owner, duration cost = 1ms)
    {
        while (count-- > 0)
            add(letter, owner, cost);
    }

    void finish(service_turn& turn)
    {
        const task& ran = *static_cast<task*>(turn.entry);
        time[ran.letter] += std::chrono::duration<double>(ran.cost).count();
        if (ran.line)
            order.pass_on(*ran.line);
        order.end(turn, ran.cost);
    }

    // On one worker.
    std::string run(std::size_t most = SIZE_MAX)
    {
        std::string letters;
        for (service_turn turn; letters.size() < most && (turn = order.take({}, false)).owner;) {
            letters += static_cast<task*>(turn.entry)->letter;
            finish(turn);
        }
        return letters;
    }

    // For a queue that is full.
    bool may_enter(const flow& owner)
    {
        spare.review(capacity, order.size() - capacity, 0);
        return spare.admits(order.standing_of(owner, 0));
    }

    static constexpr std::uint64_t capacity = 64;

    allowance spare;
    std::deque<task> tasks;
    key_line line;
    service_order order;
    std::map<char, double> time;
};

BOOST_FIXTURE_TEST_CASE(a_higher_priority_starts_first, played_order)
{
    for (const priority rank : {low, normal, critical, high, low, critical, high, normal})
        add(*to_string(rank), flow_of(rank, ""));
    BOOST_TEST(run() == "cchhnnll");
}

BOOST_FIXTURE_TEST_CASE(each_lower_priority_has_a_small_share_of_turns, played_order)
{
    for (const priority rank : {low, normal, critical})
        add_many(1000, *to_string(rank), flow_of(rank, ""));
    const std::string ran = run(900);
    BOOST_TEST(ran.starts_with(std::string(16, 'c')));
    for (const char letter : {'l', 'n'}) {
        BOOST_TEST(std::ranges::count(ran, letter) >= 40);
        BOOST_TEST(std::ranges::count(ran, letter) <= 60);
    }
}

BOOST_FIXTURE_TEST_CASE(dear_tasks_do_not_make_that_share_large, played_order)
{
    add_many(100, 'l', flow_of(low, ""), 20ms);
    add_many(5000, 'h', flow_of(high, ""));
    run(4000);
    BOOST_TEST(time['l'] > 0.04 * time['h']);
    BOOST_TEST(time['l'] < 0.08 * time['h']);
}

BOOST_FIXTURE_TEST_CASE(only_urgent_tasks_may_have_a_reserved_thread, played_order)
{
    add('n', flow_of(normal, "a"));
    BOOST_TEST(order.take(0, true).owner == nullptr);
    add('h', flow_of(high, ""));
    BOOST_TEST(order.take(0, true).entry == &tasks.back());
}

BOOST_FIXTURE_TEST_CASE(tenants_share_time_by_weight_and_not_by_count, played_order)
{
    add_many(500, 'a', flow_of(normal, "dear"), 10ms);
    add_many(5000, 'b', flow_of(normal, "cheap"));
    add_many(9000, 'c', flow_of(normal, "heavy", 3));
    run(8000);
    BOOST_TEST(time['a'] == time['b'], boost::test_tools::tolerance(0.02));
    BOOST_TEST(time['c'] == 3 * time['b'], boost::test_tools::tolerance(0.02));
}

BOOST_AUTO_TEST_CASE(shares_are_fair_on_many_workers_whatever_the_costs)
{
    for (unsigned seed = 1; seed <= 20; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        std::mt19937 random(seed);
        played_order pool;
        std::multimap<duration, service_turn> running;
        const std::size_t workers = 1 + random() % 16;
        const auto top_up = [&](char letter, duration most) {
            flow& owner = pool.flow_of(normal, {letter});
            while (owner.queued < 3)
                pool.add(letter, owner, most * (1 + random() % 100) / 100);
        };
        for (duration clock{}; pool.tasks.size() < 3000; running.erase(running.begin())) {
            while (running.size() < workers) {
                top_up('a', 10ms);
                top_up('b', 1ms);
                const service_turn turn = pool.order.take({}, false);
                running.emplace(clock + static_cast<played_order::task*>(turn.entry)->cost, turn);
            }
            clock = running.begin()->first;
            pool.finish(running.begin()->second);
        }
        BOOST_TEST(pool.time['a'] == pool.time['b'], boost::test_tools::tolerance(0.05));
    }
}

BOOST_FIXTURE_TEST_CASE(an_idle_tenant_banks_no_credit_and_waits_behind_no_backlog, played_order)
{
    add('q', flow_of(normal, "quiet"));
    add_many(2000, 'n', flow_of(normal, "noisy"));
    run(1000);
    add_many(100, 'q', flow_of(normal, "quiet"));
    const std::string ran = run(20);
    BOOST_TEST(ran.front() == 'q');
    BOOST_TEST(std::ranges::count(ran, 'q') <= 11);
}

BOOST_FIXTURE_TEST_CASE(a_tenant_that_makes_one_call_at_a_time_keeps_its_debt, played_order)
{
    add_many(5000, 'b', flow_of(normal, "cheap"));
    for (int i = 0; i < 2000; ++i) {
        if (flow& dear = flow_of(normal, "dear"); dear.queued == 0)
            add('a', dear, 10ms);
        run(1);
    }
    BOOST_TEST(time['a'] == time['b'], boost::test_tools::tolerance(0.05));
}

BOOST_FIXTURE_TEST_CASE(a_stream_of_new_tenants_starves_nobody_and_leaves_little_behind,
                        played_order)
{
    add_many(1000, 'o', flow_of(normal, "old"));
    flow_table::flow_list unused;
    for (int i = 0; i < 2000; ++i) {
        while (order.size() < flow_of(normal, "old").queued + 3)
            add('n', flow_of(normal, std::to_string(tasks.size())));
        run(1);
        order.flows().trim(unused);
    }
    BOOST_TEST(time['o'] > 0.15 * time['n']);
    run();
    order.flows().trim(unused);
    BOOST_TEST(order.flows().figures().size() == flow_table::most_idle);
    BOOST_TEST(std::distance(unused.begin(), unused.end()) < 10); // the rest were used again
    unused.clear_and_dispose(std::default_delete<flow>());
}

BOOST_FIXTURE_TEST_CASE(nothing_gets_round_a_key, played_order)
{
    add('1', flow_of(low, ""), 1ms, &line);
    task& second = add('2', flow_of(normal, "a"), 1ms, &line);
    add('3', flow_of(critical, ""), 1ms, &line);
    add('x', flow_of(normal, ""));
    BOOST_TEST(order.held() == 2U);
    BOOST_TEST(run(1) == "x");
    service_turn first = order.take({}, false);
    BOOST_TEST(order.take({}, false).owner == nullptr);
    order.remove(second);
    finish(first);
    BOOST_TEST(run() == "3");
    BOOST_TEST((!line.holder && order.size() == 0));
}

BOOST_FIXTURE_TEST_CASE(removing_the_first_of_a_key_frees_the_next, played_order)
{
    task& first = add('1', flow_of(normal, ""), 1ms, &line);
    add('2', flow_of(normal, ""), 1ms, &line);
    order.remove(first);
    BOOST_TEST(run() == "2");
}

BOOST_FIXTURE_TEST_CASE(plain_tasks_and_keyed_ones_go_by_arrival, played_order)
{
    add('k', order.plain_flow(), 1ms, &line).ticket = 5;
    service_turn turn = order.take(4, false);
    BOOST_TEST((turn.owner && !turn.entry));
    order.undo(turn);
    BOOST_TEST(order.take(5, false).entry == &tasks.back());
}

BOOST_FIXTURE_TEST_CASE(the_victim_is_the_largest_of_the_lowest, played_order)
{
    flow& small = flow_of(normal, "small");
    add_many(2, 's', small);
    flow& large = flow_of(normal, "large");
    add_many(5, 'l', large);
    BOOST_TEST(&order.victim_for(small, 0) == &large);
    BOOST_TEST(&order.victim_for(large, 0) == &large);
    BOOST_TEST(&order.victim_for(small, 6) == &order.plain_flow());
    BOOST_TEST(&order.victim_for(flow_of(low, ""), 0) == &flow_of(low, ""));
    add('b', flow_of(low, ""));
    BOOST_TEST(&order.victim_for(large, 0) == &flow_of(low, ""));
}

BOOST_FIXTURE_TEST_CASE(the_allowance_is_an_eighth_and_each_higher_priority_finds_some_left,
                        played_order)
{
    const auto flood = [&](flow& owner) {
        int taken = 0;
        for (; may_enter(owner); ++taken)
            add('x', owner);
        return taken;
    };
    add_many(capacity, 'l', flow_of(low, ""));
    BOOST_TEST(flood(flow_of(low, "")) == 0);
    BOOST_TEST(flood(flow_of(normal, "")) == 6);
    BOOST_TEST(flood(flow_of(high, "")) == 1);
    BOOST_TEST(flood(flow_of(critical, "")) == 1);
}

BOOST_FIXTURE_TEST_CASE(the_tenant_with_the_most_queued_meets_the_policy, played_order)
{
    flow& noisy = flow_of(normal, "noisy");
    add_many(44, 'a', noisy);
    flow& busy = flow_of(normal, "busy");
    add_many(20, 'b', busy);
    BOOST_TEST(!may_enter(noisy));
    while (may_enter(busy))
        add('b', busy);
    BOOST_TEST(busy.queued > 20U);
    BOOST_TEST(may_enter(flow_of(normal, "quiet")));
}

BOOST_AUTO_TEST_CASE(tasks_that_end_repay_the_allowance_however_far_handlers_have_passed_the_bound)
{
    const standing urgent{.lower = 1000};
    allowance spare;
    spare.review(0, 0, 0);
    BOOST_TEST(!spare.admits(urgent)); // a synchronous queue has none
    spare.review(8, 1000, 0);
    BOOST_TEST((spare.admits(urgent) && !spare.admits(urgent)));
    spare.review(8, 1000, 1);
    BOOST_TEST(spare.admits(urgent));
}

BOOST_FIXTURE_TEST_CASE(time_that_nobody_else_wanted_is_not_held_against_a_tenant, played_order)
{
    add('q', flow_of(normal, "quiet"), 10s);
    run();
    add_many(100, 'n', flow_of(normal, "noisy"));
    run(10);
    add('q', flow_of(normal, "quiet"));
    BOOST_TEST(run(1) == "q");
}

BOOST_AUTO_TEST_SUITE_END()
