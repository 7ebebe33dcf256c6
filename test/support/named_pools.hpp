// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "support/pools.hpp"

#include <spillway/future.hpp>
#include <spillway/pool.hpp>

#include <chrono>
#include <latch>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace support {

/// A name that would break out of a label, a JSON string or a page that failed to escape it.
inline const std::string hostile_name = "a\"b\\c\n</script><img src=x onerror=alert(1)>";

/// One thread and a queue of `capacity`, which refuses; errors are ignored.
inline spillway::options small_pool(std::string name, std::size_t capacity = 2)
{
    return {.name = std::move(name),
            .core_threads = 1,
            .queue = spillway::bounded(capacity, spillway::reject),
            .on_error = [](const auto&) {}};
}

/// From 3 to 9 threads, with a bound of a minute and a half; errors are ignored.
inline spillway::options self_sizing_pool(std::string name)
{
    return {.name = std::move(name),
            .core_threads = 3,
            .max_threads = 9,
            .queue = spillway::bounded(std::chrono::seconds(90), spillway::reject),
            .growth = spillway::growth_order::adaptive,
            .on_error = [](const auto&) {}};
}

/// For a `small_pool` of 8 places. Tenant "noisy" has 1 task running, 8 queued and 2 refused, all
/// of low priority; and "quiet" has 1 that has ended, and 1 queued over the bound, of high
/// priority.
inline void share_unevenly(spillway::pool& target, const gate& held)
{
    const spillway::call_options noisy(spillway::tenant("noisy"), spillway::priority::low);
    const spillway::call_options quiet(spillway::tenant("quiet"), spillway::priority::high);
    BOOST_REQUIRE(target.try_post(quiet, [] {}));
    target.wait_idle();
    BOOST_REQUIRE(target.try_post(noisy, held.task()));
    BOOST_REQUIRE(held.await(1));
    for (int i = 0; i < 10; ++i)
        BOOST_REQUIRE(target.try_post(noisy, [] {}) == (i < 8));
    BOOST_REQUIRE(target.try_post(quiet, [] {}));
}

/// For a `small_pool`. Label "export" has 1 task that failed and 1 that is running, for tenant
/// "acme"; and "search" has 2 queued and 1 refused.
inline void label_unevenly(spillway::pool& target, const gate& held)
{
    const spillway::label exporting("export"), searching("search");
    BOOST_REQUIRE(target.try_post(exporting, [] { throw std::runtime_error("no"); }));
    target.wait_idle();
    BOOST_REQUIRE(target.try_post({exporting, spillway::tenant("acme")}, held.task()));
    BOOST_REQUIRE(held.await(1));
    for (int i = 0; i < 3; ++i)
        BOOST_REQUIRE(target.try_post(searching, [] {}) == (i < 2));
}

/// Has each of the tenants run one task.
inline void run_one_for_each(spillway::pool& target, const std::vector<std::string>& tenants)
{
    for (const std::string& name : tenants) {
        BOOST_REQUIRE(target.try_post(spillway::tenant(name), [] {}));
        target.wait_idle();
    }
}

/// Has one task run past its deadline. Any that start too late are refused, and do not count.
inline void overrun_once(spillway::pool& target)
{
    const auto until_stopped = [](const std::stop_token& stop) {
        std::latch stopped(1);
        const std::stop_callback wake(stop, [&] { stopped.count_down(); });
        stopped.wait();
    };
    for (auto limit = std::chrono::milliseconds(5); target.stats().interrupted == 0; limit *= 2) {
        target.submit(spillway::deadline(limit), until_stopped).wait();
        target.wait_idle();
    }
}

} // namespace support
