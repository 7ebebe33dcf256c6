// SPDX-License-Identifier: BSL-1.0

// The code in docs/operating.md.

#include "support/awaiting.hpp"

#include <spillway/spillway.hpp>

#include <sstream>

BOOST_AUTO_TEST_SUITE(operating_page)

using namespace std::chrono_literals;

void show_running(const spillway::pool& db, std::ostream& out)
{
    for (const spillway::running_task& task : db.running()) // oldest first
        out << task.label << " has run for " << task.age / 1s << " s\n";
}

BOOST_AUTO_TEST_CASE(a_running_task_is_shown_by_its_label)
{
    spillway::pool db(1);
    const support::gate stuck;
    const auto export_orders = stuck.task();
    std::ostringstream out;

    auto done = db.submit(spillway::label("export"), export_orders);

    BOOST_REQUIRE(stuck.await(1));
    show_running(db, out);
    BOOST_TEST(out.str().starts_with("export has run for "));
}

BOOST_AUTO_TEST_CASE(a_hook_knows_its_task)
{
    std::vector<std::string> labels;
    const auto record_wait = [&](const std::string& label, spillway::duration) {
        labels.push_back(label);
    };

    const auto note_wait = [&] {
        if (const auto task = spillway::current_task())
            record_wait(task->label, task->queue_wait);
    };
    spillway::pool db(
        {.queue = spillway::bounded(100, spillway::reject), .before_task = note_wait});

    db.submit(spillway::label("search"), [] {}).get();
    BOOST_TEST(labels == std::vector<std::string>{"search"});
}

BOOST_AUTO_TEST_CASE(limits_change_together)
{
    spillway::pool db({.core_threads = 1, .queue = spillway::unbounded()});

    db.reconfigure({.max_threads = 16, .queue = spillway::bounded(500, spillway::reject)});

    BOOST_TEST(db.stats().max_threads == 16U);
    BOOST_TEST((db.stats().capacity == 500U));
}

BOOST_AUTO_TEST_CASE(a_pause_holds_the_queue)
{
    spillway::pool db(1);
    spillway::future<int> rows;
    const auto switch_to_standby = [&] {
        rows = db.submit([] { return 42; });
        BOOST_TEST(!rows.is_ready());
    };

    db.pause();
    switch_to_standby(); // meanwhile, new tasks wait in the queue
    db.resume();

    BOOST_TEST(rows.get() == 42);
}

BOOST_AUTO_TEST_SUITE_END()
