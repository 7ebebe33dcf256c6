// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "contender.hpp"
#include "request.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <ostream>
#include <span>
#include <thread>
#include <vector>

namespace overload {

// What happened in one short interval of a run.
struct tick
{
    std::size_t offered = 0;
    std::size_t refused = 0;  // Of those offered, the ones that never started.
    std::size_t late = 0;     // Of those offered, the ones that started and were not in time.
    std::size_t answered = 0; // Answers that were in time, whenever they were offered.
    std::size_t limit = 0;    // The contender's, at the start.
};

struct run_record
{
    std::vector<tick> ticks;
    milliseconds lag{}; // The 99th percentile of how late the requests were offered.
};

struct run_timing
{
    clock::duration length;
    clock::duration tick_length;
    clock::duration patience;
};

// Offers each request at its time, whatever became of the earlier ones.
inline run_record run_open_loop(std::unique_ptr<contender> server, std::span<request> requests,
                                const run_timing& timing)
{
    std::vector<tick> ticks(static_cast<std::size_t>(timing.length / timing.tick_length));
    std::vector<milliseconds> lags;
    lags.reserve(requests.size());

    const auto start = clock::now();
    auto next = requests.begin();
    clock::duration tick_end{};
    for (tick& current : ticks) {
        current.limit = server->limit();
        tick_end += timing.tick_length;
        for (; next != requests.end() && next->arrival < tick_end; ++next) {
            const auto intended = start + next->arrival;
            std::this_thread::sleep_until(intended);
            lags.emplace_back(clock::now() - intended);
            next->deadline = intended + timing.patience;
            server->offer(*next);
        }
        std::this_thread::sleep_until(start + tick_end);
    }
    server.reset();

    const auto tick_at = [&](clock::duration time) -> tick& {
        return ticks.at(static_cast<std::size_t>(time / timing.tick_length));
    };
    for (const request& asked : std::span(requests.begin(), next)) {
        tick& arrived = tick_at(asked.arrival);
        ++arrived.offered;
        if (!asked.answered_in_time())
            ++(asked.started ? arrived.late : arrived.refused);
        else if (*asked.answered_at - start < tick_end)
            ++tick_at(*asked.answered_at - start).answered;
    }
    std::ranges::sort(lags);
    return {ticks, lags.empty() ? milliseconds() : lags[lags.size() * 99 / 100]};
}

// The lag on one line, and then a line for each tick.
inline std::ostream& operator<<(std::ostream& out, const run_record& record)
{
    out << record.lag.count() << '\n';
    for (const auto& [offered, refused, late, answered, limit] : record.ticks)
        out << offered << ' ' << refused << ' ' << late << ' ' << answered << ' ' << limit << '\n';
    return out;
}

} // namespace overload
