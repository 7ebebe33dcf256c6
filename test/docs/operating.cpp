// SPDX-License-Identifier: BSL-1.0

// The snippets of docs/operating.md.

#include <spillway/monitor.hpp>
#include <spillway/pool.hpp>
#include <spillway/registry.hpp>

#include <boost/test/unit_test.hpp>

#include <sstream>

BOOST_AUTO_TEST_SUITE(operating_page)

BOOST_AUTO_TEST_CASE(reconfigure_and_list)
{
    spillway::pool cpu({.name = "cpu", .core_threads = 1, .queue = spillway::unbounded()});
    std::ostringstream out;

    cpu.reconfigure({
        .core_threads = 8,
        .max_threads = 16,
        .queue = spillway::bounded(500, spillway::reject),
    });

    spillway::for_each_pool([&](spillway::pool& each) {
        const spillway::pool_stats stats = each.stats();
        out << spillway::status_line(each.name(), stats) << '\n';
    });

    BOOST_TEST(out.str().find("\"cpu\": threads 0/16, active 0, queued 0/500") !=
               std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
