// SPDX-License-Identifier: BSL-1.0

// A time in any unit, however long, keeps its meaning wherever it is given.

#include "support/awaiting.hpp"

#include <spillway/future.hpp>
#include <spillway/graceful_stop.hpp>
#include <spillway/monitor.hpp>
#include <spillway/retry.hpp>
#include <spillway/schedule.hpp>

#include <boost/asio/use_future.hpp>

#include <limits>
#include <tuple>

BOOST_AUTO_TEST_SUITE(time_limits)

using namespace std::chrono_literals;
using spillway::duration;
using real_seconds = std::chrono::duration<double>;
using long_units = std::tuple<std::chrono::seconds, std::chrono::hours,
                              std::chrono::duration<std::uint64_t, std::nano>, real_seconds>;

BOOST_AUTO_TEST_CASE_TEMPLATE(a_time_that_is_too_long_means_no_limit, Unit, long_units)
{
    constexpr Unit longest = Unit::max();
    const spillway::options settings{.keep_alive = longest,
                                     .queue = spillway::unbounded(),
                                     .max_queue_time = longest,
                                     .shutdown_grace = longest};
    const spillway::retry_options retries{.first_delay = longest, .max_delay = longest};
    const spillway::monitor_options watch{.check_interval = longest,
                                          .status_interval = longest,
                                          .thresholds = {.stuck_task = longest,
                                                         .event_loop_lag = longest,
                                                         .raise_after = longest,
                                                         .clear_after = longest}};
    const duration taken[] = {
        settings.keep_alive,
        settings.max_queue_time,
        settings.shutdown_grace,
        retries.first_delay,
        retries.max_delay,
        watch.check_interval,
        watch.status_interval,
        watch.thresholds.stuck_task,
        watch.thresholds.event_loop_lag,
        watch.thresholds.raise_after,
        watch.thresholds.clear_after,
        *spillway::reconfiguration{.keep_alive = longest}.keep_alive,
        spillway::stop_plan{.grace = longest}.grace,
        spillway::expire_after(longest).limit,
        spillway::wait_for_room_up_to(longest).wait_limit(),
    };
    for (const duration& each : taken)
        BOOST_TEST(each.count() == duration::max().count(), "at " << &each - taken);
}

BOOST_AUTO_TEST_CASE(other_times_keep_their_length_and_their_sign)
{
    const auto ticks = [](auto span) { return spillway::expire_after(span).limit.count(); };
    BOOST_TEST(ticks(24h * 365 * 200 + 1ns) == (24h * 365 * 200 + 1ns).count());
    BOOST_TEST(ticks(0.1s) == duration(100ms).count());
    BOOST_TEST(ticks(std::chrono::duration<int, std::pico>(1)) == 1);
    BOOST_TEST(ticks(real_seconds(std::numeric_limits<double>::infinity())) ==
               duration::max().count());
    BOOST_TEST(ticks(std::chrono::hours::min()) == duration::min().count());
    BOOST_CHECK_THROW(spillway::wait_for_room_up_to(std::chrono::hours::min()),
                      std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_field_is_read_and_written_as_a_duration)
{
    spillway::options settings{.keep_alive = 90s, .queue = spillway::unbounded()};
    settings.keep_alive += 30s;
    settings.shutdown_grace = settings.keep_alive / 2;
    const duration& grace = settings.shutdown_grace;
    BOOST_TEST((grace == 1min && settings.keep_alive > grace && settings.keep_alive == 2min));
    BOOST_TEST(std::chrono::duration_cast<std::chrono::minutes>(settings.keep_alive).count() == 2);
    settings.keep_alive = std::chrono::hours::max();
    BOOST_TEST((settings.keep_alive == duration::max()));
}

BOOST_AUTO_TEST_CASE(the_longest_limits_do_not_fire)
{
    constexpr auto longest = std::chrono::hours::max();
    support::transcript log;
    spillway::pool cpu(support::one_thread(spillway::unbounded()));
    spillway::schedule_after(cpu, longest, log.task("after"));
    spillway::schedule_at_fixed_rate(cpu, longest, log.task("rate"));
    spillway::schedule_with_fixed_delay(cpu, longest, log.task("delay"));
    spillway::schedule_after(cpu, 0s, log.task("due"));
    BOOST_TEST(log.await(1) == "due");

    const support::gate held;
    cpu.submit(held.task());
    cpu.submit(spillway::expire_after(longest), log.task("queued"));
    auto drained = cpu.async_drain(longest, boost::asio::use_future);
    BOOST_TEST((drained.wait_for(20ms) == std::future_status::timeout));
    held.open();
    BOOST_TEST(drained.get().finished);
    BOOST_TEST(log.await() == "due queued");
}

BOOST_AUTO_TEST_SUITE_END()
