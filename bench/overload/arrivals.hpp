// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "request.hpp"
#include "settings.hpp"

#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

namespace overload {

// Draws Poisson arrivals with lognormal costs. Each phase has its end, its mean cost, and its share
// of requests that are `dear_factor` times dearer. One seed gives every contender the same list.
inline std::vector<request> draw_requests(const settings& given)
{
    const auto ends = given.numbers("ends");
    const auto costs = given.numbers("costs");
    const auto dear_shares = given.numbers("dear_shares");
    const double dear_factor = given.number("dear_factor");
    const double log_variance = std::log1p(std::pow(given.number("variation"), 2));

    std::mt19937_64 random(given.count("seed"));
    std::exponential_distribution gap(given.number("rate"));
    std::lognormal_distribution around_one(-log_variance / 2, std::sqrt(log_variance));

    std::vector<request> requests;
    double arrival = gap(random);
    for (std::size_t phase = 0; phase < ends.size(); ++phase) {
        std::bernoulli_distribution is_dear(dear_shares.at(phase));
        while (arrival < ends[phase]) {
            const double mean = costs.at(phase) * (is_dear(random) ? dear_factor : 1);
            requests.push_back({from_seconds(arrival), mean * around_one(random)});
            arrival += gap(random);
        }
    }
    return requests;
}

} // namespace overload
