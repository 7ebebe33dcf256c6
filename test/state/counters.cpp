// SPDX-License-Identifier: BSL-1.0

#include "state/counters.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(counting)

using namespace spillway;
using namespace spillway::detail;

BOOST_AUTO_TEST_CASE(each_refusal_has_its_outcome)
{
    BOOST_TEST((outcome_of(errc::full) == outcome::rejected));
    BOOST_TEST((outcome_of(errc::closed) == outcome::rejected));
    BOOST_TEST((outcome_of(errc::expired) == outcome::expired));
    BOOST_TEST((outcome_of(errc::dropped) == outcome::dropped));
}

BOOST_AUTO_TEST_CASE(each_outcome_adds_up_in_its_own_field)
{
    using enum outcome;
    const std::initializer_list<std::pair<outcome, std::uint64_t pool_stats::*>> fields{
        {completed, &pool_stats::completed}, {failed, &pool_stats::failed},
        {rejected, &pool_stats::rejected},   {dropped, &pool_stats::dropped},
        {expired, &pool_stats::expired},     {cancelled, &pool_stats::cancelled},
        {spilled, &pool_stats::spilled},     {abandoned, &pool_stats::abandoned}};
    for (const auto& counted : fields) {
        counters all;
        all.turn_away(counted.first);
        outcome_counts taken;
        taken[counted.first] = 10;
        const pool_stats seen = all.snapshot(10, taken);
        BOOST_TEST(seen.submitted == 11U);
        for (const auto& [way, field] : fields)
            BOOST_TEST((seen.*field) == (way == counted.first ? 11U : 0U));
    }
}

BOOST_AUTO_TEST_CASE(io_handlers_are_no_tasks)
{
    counters all;
    all.add_io_handlers(5, 2);
    const pool_stats seen = all.snapshot(0, {});
    BOOST_TEST(seen.submitted + seen.completed + seen.failed == 0U);
    BOOST_TEST(seen.io_handlers == 7U);
    BOOST_TEST(seen.io_handlers_failed == 2U);
}

BOOST_AUTO_TEST_CASE(the_peak_of_threads_never_falls_or_passes_the_limit)
{
    counters all;
    all.note_threads(5, 4);
    all.note_threads(1, 4);
    BOOST_TEST(all.snapshot(0, {}).peak_threads == 4U);
}

BOOST_AUTO_TEST_SUITE_END()
