// SPDX-License-Identifier: BSL-1.0
//
// Piles work up behind blocked workers.
#pragma once

#include "spillway_peer.hpp"

#include <fstream>
#include <future>

#include <unistd.h>

namespace bench {

// Blocks every worker for as long as it lives, so that the queue can be filled.
class blockade
{
public:
    blockade(const settings& s, spillway_peer& peer)
    {
        for (std::size_t i = 0; i < s.workers; ++i)
            peer.post([lifted = lifted_] {
                tally::add();
                lifted.wait();
            });
        tally::wait_for(s.workers);
    }

private:
    std::promise<void> lift_; // Its destructor makes the future ready.
    std::shared_future<void> lifted_ = lift_.get_future();
};

inline double resident_bytes()
{
    double size = 0;
    double resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

// Reports the time and memory an item takes, when `fill` puts them all behind blocked workers and
// `finish` sees them out.
template <class Fill, class Finish>
void pile_up(const settings& s, spillway_peer& peer, Fill fill, Finish finish)
{
    nanoseconds elapsed{};
    {
        const blockade blocked(s, peer);
        const double before = resident_bytes();
        elapsed = timed(fill);
        report("memory", (resident_bytes() - before) / static_cast<double>(s.items));
    }
    report_per(s.items, "time", elapsed + timed(finish));
}

} // namespace bench
