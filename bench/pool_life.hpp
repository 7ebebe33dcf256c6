// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "harness.hpp"

#include <boost/asio/post.hpp>

namespace bench {

// Makes a pool from `argument`, gives it a task for each worker, joins it and destroys it.
template <class Pool, class Argument>
bool time_pool_lives(const settings& s, const Argument& argument)
{
    time_tasks(s, [&](std::size_t n) {
        while (n-- > 0) {
            std::atomic<std::size_t> ran = 0; // The tally has no room for so many threads.
            Pool pool(argument);
            for (std::size_t i = 0; i < s.workers; ++i)
                boost::asio::post(pool, [&ran] { ++ran; });
            pool.join();
            require(ran == s.workers, "a task did not run once");
            tally::add();
        }
    });
    return true;
}

} // namespace bench
