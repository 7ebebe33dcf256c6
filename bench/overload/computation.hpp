// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstdint>
#include <random>
#include <stop_token>

namespace overload {

// A connection to the processors. A unit of cost is a thousand steps of a random generator.
class computation
{
public:
    bool operator()(double cost, const std::stop_token& stop)
    {
        for (auto left = static_cast<std::int64_t>(cost); left > 0; --left) {
            if (stop.stop_requested())
                return false;
            generator_.discard(1000);
        }
        return true;
    }

private:
    std::minstd_rand generator_; // It outlives the call, so the work cannot be optimised away.
};

} // namespace overload
