// SPDX-License-Identifier: BSL-1.0

#include "state/life_cycle.hpp"

#include <boost/test/unit_test.hpp>

#include <array>

BOOST_AUTO_TEST_SUITE(life_cycles)

using namespace spillway;
using namespace spillway::detail;

using phase = life_cycle::phase;
using runner = life_cycle::runner;

life_cycle brought_to(phase wanted)
{
    life_cycle life;
    if (wanted >= phase::running)
        life.release(runner::workers);
    if (wanted >= phase::stopping)
        life.stop(false);
    if (wanted >= phase::stopped)
        life.terminate();
    return life;
}

BOOST_AUTO_TEST_CASE(every_event_in_every_phase)
{
    using enum phase;
    const auto leads_to = [](auto event, std::array<phase, 4> expected) {
        for (const phase from : {held, running, stopping, stopped}) {
            const phase to = expected[static_cast<std::size_t>(from)];
            life_cycle life = brought_to(from);
            const bool has_changed = event(life);
            if (has_changed != (to != from) || !life.is(to) ||
                life.is_closed() != (to >= stopping) || life.has_stopped() != (to >= stopping))
                return false;
        }
        return true;
    };
    BOOST_TEST(leads_to([](auto& life) { return life.release(runner::workers); },
                        {running, running, stopping, stopped}));
    BOOST_TEST(leads_to([](auto& life) { return life.hold(); }, {held, held, stopping, stopped}));
    BOOST_TEST(leads_to([](auto& life) { return life.stop(false); },
                        {stopping, stopping, stopping, stopped}));
    BOOST_TEST(
        leads_to([](auto& life) { return life.terminate(); }, {held, running, stopped, stopped}));
    BOOST_TEST(leads_to([](auto& life) { return life.reopen(); }, {held, running, stopping, held}));
}

BOOST_AUTO_TEST_CASE(closing_happens_once_and_outlasts_a_hold)
{
    life_cycle life = brought_to(phase::running);
    BOOST_TEST(life.close());
    BOOST_TEST(!life.close());
    BOOST_TEST(life.is_running());
    life.hold();
    BOOST_TEST(life.is_closed());
}

BOOST_AUTO_TEST_CASE(the_first_stop_gives_the_reason_until_it_reopens)
{
    life_cycle life;
    life.stop(true);
    life.stop(false);
    life.terminate();
    BOOST_TEST(life.ran_out_of_work());
    life.reopen();
    BOOST_TEST(!life.ran_out_of_work());
}

BOOST_AUTO_TEST_CASE(a_pool_that_is_being_destroyed_does_not_reopen)
{
    life_cycle life;
    life.begin_destruction();
    life.stop(false);
    BOOST_TEST(life.terminate());
    BOOST_TEST(!life.reopen());
}

BOOST_AUTO_TEST_CASE(the_runner_changes_only_from_the_one_named)
{
    life_cycle life;
    life.release(runner::caller);
    life.release(runner::workers);
    BOOST_TEST(!life.change_runner(runner::caller_and_workers, runner::workers));
    BOOST_TEST(!life.change_runner(runner::caller, runner::caller));
    BOOST_TEST(life.change_runner(runner::caller, runner::caller_and_workers));
    BOOST_TEST(life.is_run_by(runner::caller_and_workers));
    life.hold();
    BOOST_TEST(life.is_run_by(runner::workers));
}

BOOST_AUTO_TEST_SUITE_END()
