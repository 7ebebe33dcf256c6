// SPDX-License-Identifier: BSL-1.0

// A coroutine that awaits another pool resumes once, and at home.

#include "parts.hpp"

#include <spillway/async.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace races {
namespace {

// Its frame counts the runs, so the checker sees whether each hop orders the accesses.
asio::awaitable<void> await_twice(pool& home, pool& away, bool& has_ended)
{
    for (int round = 0; round < 2; ++round) {
        int runs = 0;
        const auto task = [&] { ++runs; };
        const auto result = co_await away.async_offer(task, asio::use_awaitable);
        expect(home.get_executor().running_in_this_thread(), "it resumed on another thread");
        expect(runs == result.has_value(), "the coroutine is wrong about its task");
    }
    has_ended = true;
}

const scenario coroutine_against_shutdown("coroutine_against_shutdown", [] {
    bool has_ended[2] = {};
    pool home(1 + pick(2), spillway::held);
    pool away(sized(1, 1, spillway::synchronous(spillway::wait_for_room)));
    for (bool& ending : has_ended)
        asio::co_spawn(home, await_twice(home, away, ending),
                       [](const std::exception_ptr& error) { expect(!error, "it threw"); });
    const std::jthread closer([&] {
        if (const unsigned way = pick(3); way == 0)
            away.close();
        else if (way == 1)
            away.cancel();
    });
    home.run();
    expect(has_ended[0] && has_ended[1], "run returned while a coroutine was waiting");
});

} // namespace
} // namespace races
