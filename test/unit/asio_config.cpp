// SPDX-License-Identifier: BSL-1.0
// The constructors that take a source for `asio::config`.

#include "support/pools.hpp"

#include <spillway/cpu_count.hpp>
#include <spillway/future.hpp>

#if BOOST_VERSION >= 108700
#include <boost/asio/config.hpp>
#endif

BOOST_AUTO_TEST_SUITE(asio_configuration)

namespace asio = boost::asio;
using spillway::held, spillway::pool, spillway::unbounded;

BOOST_AUTO_TEST_CASE(the_constructors_without_one_are_unambiguous)
{
    BOOST_TEST(pool().stats().max_threads == 2 * spillway::available_cpus());
    BOOST_TEST(pool(0).stats().max_threads == 0U);
    BOOST_TEST(pool{3}.stats().max_threads == 3U);
    BOOST_TEST(pool(3U, held).stats().max_threads == 3U);
    BOOST_TEST(pool({.name = "a", .queue = unbounded()}).name() == "a");
    BOOST_TEST(pool({.name = "a", .queue = unbounded()}, held).name() == "a");
}

#if BOOST_VERSION >= 108700

asio::config_from_string tuned()
{
    return asio::config_from_string("scheduler.locking_spin_count = 7\nreactor.io_locking = 1");
}

void check_tuned(pool&& made, std::size_t threads, bool is_held)
{
    BOOST_TEST(asio::config(made).get("scheduler", "locking_spin_count", 0) == 7);
    BOOST_TEST(made.stats().max_threads == threads);
    auto answer = made.submit([] { return 42; });
    BOOST_TEST((made.stats().threads == 0) == is_held);
    made.run();
    BOOST_TEST(answer.get() == 42);
}

BOOST_AUTO_TEST_CASE(every_constructor_takes_one)
{
    check_tuned(pool(tuned()), 2 * spillway::available_cpus(), false);
    check_tuned(pool(3, tuned()), 3, false);
    check_tuned(pool(3, held, tuned()), 3, true);
    check_tuned(pool({.core_threads = 3, .queue = unbounded()}, tuned()), 3, false);
    check_tuned(pool({.core_threads = 3, .queue = unbounded()}, held, tuned()), 3, true);
    static_assert(!std::is_convertible_v<asio::config_from_env, pool>);
}

BOOST_AUTO_TEST_CASE(the_source_need_not_outlive_the_constructor)
{
    pool from_text(1, tuned());
    BOOST_TEST(asio::config(from_text).get("scheduler", "locking_spin_count", 0) == 7);
    pool from_environment{asio::config_from_env{"spillway_test"}};
    BOOST_TEST(from_environment.submit([] { return 1; }).get() == 1);
    pool from_hint(1, asio::config_from_concurrency_hint(4));
    BOOST_TEST(asio::config(from_hint).get("scheduler", "concurrency_hint", 0) == 4);
}

void check_refused(const asio::execution_context::service_maker& config, const std::string& key)
{
    const auto names_key = [&](const std::invalid_argument& error) {
        return std::string(error.what()).starts_with("spillway: " + key + " (");
    };
    BOOST_CHECK_EXCEPTION(pool{config}, std::invalid_argument, names_key);
    BOOST_CHECK_EXCEPTION(pool(1, config), std::invalid_argument, names_key);
    BOOST_CHECK_EXCEPTION(pool(1, held, config), std::invalid_argument, names_key);
    BOOST_CHECK_EXCEPTION(pool({.queue = unbounded()}, config), std::invalid_argument, names_key);
    BOOST_CHECK_EXCEPTION(pool({.queue = unbounded()}, held, config), std::invalid_argument,
                          names_key);
}

BOOST_AUTO_TEST_CASE(unsafe_settings_are_refused_by_name)
{
    for (const std::string key :
         {"scheduler.locking", "reactor.registration_locking", "reactor.io_locking"}) {
        check_refused(asio::config_from_string(key + "=0"), key);
        check_refused(asio::config_from_string(key + "=true"), key);
    }
    check_refused(asio::config_from_string("scheduler.concurrency_hint=1"),
                  "scheduler.concurrency_hint");
    check_refused(asio::config_from_concurrency_hint(1), "scheduler.concurrency_hint");
    check_refused(asio::config_from_concurrency_hint(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE),
                  "scheduler.locking");
    check_refused(asio::config_from_concurrency_hint(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO),
                  "reactor.io_locking");
}

#endif

BOOST_AUTO_TEST_SUITE_END()
