// SPDX-License-Identifier: BSL-1.0
#include <spillway/sizing.hpp>

#include <boost/test/unit_test.hpp>

#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>

BOOST_AUTO_TEST_SUITE(sizing_helpers)

using namespace std::chrono_literals;
namespace sizing = spillway::sizing;

std::string sentence(const sizing::rate_plan& plan)
{
    return (std::ostringstream() << plan).str();
}

template <class Call>
void check_refused(Call call, const std::string& cause)
{
    BOOST_TEST_INFO("expected: " << cause);
    BOOST_CHECK_EXCEPTION(call(), std::invalid_argument, [&](const std::exception& error) {
        return std::string(error.what()).starts_with("spillway::sizing: " + cause + ", but");
    });
}

BOOST_AUTO_TEST_CASE(cpu_work_gets_one_spare_thread)
{
    BOOST_TEST(sizing::threads_for_cpu_work(8) == 9U);
    BOOST_TEST(sizing::threads_for_cpu_work() == spillway::available_cpus() + 1);
}

BOOST_AUTO_TEST_CASE(io_work_gets_threads_for_the_time_it_waits)
{
    BOOST_TEST(sizing::threads_for_io_work(90ms, 10ms, 4) == 40U);
    BOOST_TEST(sizing::threads_for_io_work(0ms, 10ms, 4) == 4U);
    BOOST_TEST(sizing::threads_for_io_work(1ms, 10ms, 4) == 5U);
}

BOOST_AUTO_TEST_CASE(a_rate_takes_rate_times_time_threads)
{
    const auto plan = sizing::threads_for_rate(1200, 115ms);
    BOOST_TEST(plan.threads == 138U);
    BOOST_TEST(plan.meets_target());
    BOOST_TEST(sentence(plan) == "138 threads carry 1200 tasks a second, enough for 1200");
    BOOST_TEST(sizing::threads_for_rate(1200, 115ms, 500).threads == 138U);
    BOOST_TEST(sentence(sizing::threads_for_rate(0.1, 4s)) ==
               "1 thread carries 0.25 tasks a second, enough for 0.1");
}

BOOST_AUTO_TEST_CASE(a_downstream_limit_can_put_the_target_out_of_reach)
{
    const auto plan = sizing::threads_for_rate(1200, 115ms, 16);
    BOOST_TEST(plan.threads == 16U);
    BOOST_TEST(plan.threads_needed == 138U);
    BOOST_TEST(!plan.meets_target());
    BOOST_TEST(sentence(plan) == "16 threads carry 139 tasks a second, not 1200, which takes 138");
}

BOOST_AUTO_TEST_CASE(capacity_is_what_starts_within_the_tolerable_wait)
{
    BOOST_TEST(sizing::capacity_for_wait(5s, 20ms, 1) == 250U);
    BOOST_TEST(sizing::capacity_for_wait(5s, 20ms, 8) == 2000U);
    BOOST_TEST(sizing::capacity_for_wait(19ms, 20ms, 1) == 0U);
}

BOOST_AUTO_TEST_CASE(results_agree_with_whole_number_arithmetic)
{
    for (std::size_t ms = 1; ms <= 300; ++ms) {
        const std::chrono::milliseconds time(ms);
        BOOST_TEST(sizing::threads_for_rate(100, time).threads == (100 * ms + 999) / 1000);
        BOOST_TEST(sizing::threads_for_io_work(time, 10ms, 3) == (3 * (10 + ms) + 9) / 10);
        BOOST_TEST(sizing::capacity_for_wait(2100ms, time, 3) == 6300 / ms);
    }
}

BOOST_AUTO_TEST_CASE(nonsense_is_refused_by_name)
{
    using namespace sizing;
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    check_refused([] { return threads_for_cpu_work(0); }, "cpus is 0");
    check_refused([] { return threads_for_io_work(1s, 1s, -2); }, "cpus is -2");
    check_refused([] { return threads_for_io_work(-1s, 1s); }, "wait is -1");
    check_refused([] { return threads_for_io_work(1s, 0s); }, "compute is 0");
    check_refused([] { return threads_for_rate(nan, 1s); }, "tasks_per_second is nan");
    check_refused([] { return threads_for_rate(10, -500ms); }, "task_time is -0.5");
    check_refused([] { return threads_for_rate(10, 1s, 0); }, "downstream_limit is 0");
    check_refused([] { return threads_for_rate(1e30, 1s); }, "the result is 1e+30");
    check_refused([] { return capacity_for_wait(-1s, 1s, 1); }, "tolerable_wait is -1");
    check_refused([] { return capacity_for_wait(1s, 1s, 0); }, "threads is 0");
}

BOOST_AUTO_TEST_SUITE_END()
