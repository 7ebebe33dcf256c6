// SPDX-License-Identifier: BSL-1.0

#include "queue/task_queue.hpp"
#include "fakes/tasks.hpp"

#include <boost/test/unit_test.hpp>

#include <string>
#include <vector>

BOOST_AUTO_TEST_SUITE(task_queues)

using namespace spillway;
using namespace spillway::detail;

struct lettered
{
    place reserve(const task_type& type = fakes::handler, bool is_marked = false)
    {
        if (!queue.make_space(type)) {
            queue.add_spare(std::make_unique<segment>());
            ++segments_added;
            BOOST_REQUIRE(queue.make_space(type));
        }
        return queue.reserve(type, {}, is_marked);
    }

    place push(char letter, const task_type& type = fakes::handler, bool is_marked = false)
    {
        const place at = reserve(type, is_marked);
        fakes::build(at, type, letter);
        return at;
    }

    place push_marked(char letter) { return push(letter, fakes::handler, true); }

    std::string pop_all(std::uint64_t released_below = 0)
    {
        std::string letters;
        while (const auto next = queue.pop(consumer, fakes::bars_nothing, released_below)) {
            letters += fakes::letter_of(next);
            consumer.ended(outcome::completed);
        }
        return letters;
    }

    task_queue queue;
    task_queue::reader consumer;
    int segments_added = 0;
};

BOOST_FIXTURE_TEST_CASE(an_unbuilt_task_blocks_the_rest_until_it_is_passed_over, lettered)
{
    const place slow = reserve();
    push('b');
    BOOST_TEST(pop_all() == "");
    BOOST_TEST(queue.pass_over_unbuilt());
    BOOST_TEST(pop_all() == "b");
    BOOST_TEST(!queue.empty());
    BOOST_TEST(queue.length() == 1U);

    fakes::build(slow, fakes::handler, 'a');
    push('c'); // perhaps by the same producer
    BOOST_TEST(pop_all() == "ac");
    BOOST_TEST(queue.empty());
    BOOST_TEST(queue.done() == 3U);
}

BOOST_FIXTURE_TEST_CASE(only_an_unbuilt_task_that_is_no_job_is_passed_over, lettered)
{
    BOOST_TEST(!queue.pass_over_unbuilt());
    push('a');
    BOOST_TEST(!queue.pass_over_unbuilt());
    BOOST_TEST(pop_all() == "a");
    reserve(fakes::job);
    BOOST_TEST(!queue.pass_over_unbuilt());
}

BOOST_FIXTURE_TEST_CASE(built_stragglers_leave_oldest_first, lettered)
{
    const place a = reserve(), b = reserve(), c = reserve();
    while (queue.pass_over_unbuilt()) {
    }
    fakes::build(c, fakes::handler, 'c');
    fakes::build(b, fakes::handler, 'b');
    BOOST_TEST(pop_all() == "bc");
    fakes::build(a, fakes::handler, 'a');
    BOOST_TEST(!queue.pop(consumer, [](std::uint64_t ticket) { return ticket == 0; }));
    BOOST_TEST(pop_all() == "a");
}

BOOST_FIXTURE_TEST_CASE(there_is_a_limit_on_stragglers, lettered)
{
    std::vector<place> slow(65);
    for (place& each : slow)
        each = reserve();
    int passed = 0;
    while (queue.pass_over_unbuilt())
        ++passed;
    BOOST_TEST(passed == 64);
    for (const place& each : slow)
        fakes::build(each, fakes::handler, 's');
    BOOST_TEST(pop_all().size() == slow.size());
}

BOOST_FIXTURE_TEST_CASE(a_stragglers_segment_is_not_reused_until_it_has_left, lettered)
{
    constexpr task_type large{largest_inline_task, task_kind::handler};
    const place slow = reserve();
    BOOST_REQUIRE(queue.pass_over_unbuilt());
    const auto reuses_segment = [&] {
        bool has_left = false, is_back = false;
        for (int i = 0; i < 30; ++i) {
            const bool is_there = push('x', large).holder == slow.holder;
            is_back |= has_left && is_there;
            has_left |= !is_there;
            BOOST_REQUIRE(pop_all() == "x");
        }
        return is_back;
    };
    BOOST_REQUIRE(!reuses_segment());
    fakes::build(slow, fakes::handler, 'a');
    BOOST_TEST(pop_all() == "a");
    queue.release(consumer);
    BOOST_TEST(reuses_segment());
    BOOST_TEST(segments_added == 2);
}

BOOST_FIXTURE_TEST_CASE(a_straggler_can_be_evicted_once_it_is_built, lettered)
{
    const place slow = reserve(fakes::posted);
    BOOST_REQUIRE(queue.pass_over_unbuilt());
    const task_queue::entry unbuilt = queue.remove_oldest_own(consumer, queue.tickets());
    BOOST_TEST((unbuilt.found == slow.entry && !unbuilt.type));

    push('b', fakes::posted);
    fakes::build(slow, fakes::posted, 'a');
    BOOST_TEST(fakes::letter_of(queue.remove_oldest_own(consumer, queue.tickets())) == 'a');
    BOOST_TEST(queue.done() == 1U);
    BOOST_TEST(pop_all() == "b");
}

BOOST_FIXTURE_TEST_CASE(a_marked_task_holds_the_queue_until_it_is_released, lettered)
{
    push('a');
    const place b = push_marked('b');
    push('c');
    const place d = push_marked('d');
    BOOST_TEST(pop_all() == "a");
    queue.release_through(b.ticket);
    BOOST_TEST(pop_all() == "bc");
    BOOST_TEST(pop_all(d.ticket) == "");
    BOOST_TEST(pop_all(d.ticket + 1) == "d");
}

BOOST_FIXTURE_TEST_CASE(a_late_release_takes_nothing_back, lettered)
{
    const place a = push_marked('a'), b = push_marked('b');
    queue.release_through(b.ticket);
    queue.release_through(a.ticket);
    BOOST_TEST(pop_all() == "ab");
}

BOOST_FIXTURE_TEST_CASE(a_marked_task_cannot_escape_as_a_straggler, lettered)
{
    const place slow = reserve(fakes::handler, true);
    BOOST_TEST(!queue.pass_over_unbuilt());
    queue.release_through(slow.ticket);
    BOOST_TEST(queue.pass_over_unbuilt());
    fakes::build(slow, fakes::handler, 'a');
    BOOST_TEST(pop_all() == "a");
}

BOOST_AUTO_TEST_SUITE_END()
