// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/flow.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace spillway::detail {

/// Shares the workers' time among the flows of one priority that have a task ready. The one that
/// has used least goes next. A task is charged by an estimate when it starts, so that one flow does
/// not take every worker before its first task ends, and is corrected afterwards.
class fair_share
{
public:
    bool empty() const noexcept { return ready_.empty(); }
    std::size_t size() const noexcept { return ready_.size(); }
    flow& next() noexcept { return *ready_.begin(); }

    /// Says whether `member` has a task ready. It banks no credit while it has none.
    void set_ready(flow& member, bool is_ready) noexcept
    {
        if (is_ready == member.share_hook.is_linked())
            return;
        if (!is_ready) {
            ready_.erase(ready_.iterator_to(member));
            return;
        }
        member.used = member.contest == contest_ ? std::max(member.used, clock_) : clock_;
        member.contest = contest_;
        member.is_newcomer = true;
        ready_.insert(member);
    }

    /// `next()` starts a task. Returns what it is charged, in seconds.
    double charge(flow& member) noexcept
    {
        const double cost = member.estimate > 0 ? member.estimate : typical_;
        // Newcomers start at the clock, so a stream of them must move it or it starves the rest.
        if (std::exchange(member.is_newcomer, false))
            clock_ = std::max(clock_ + (size() > 1 ? cost / static_cast<double>(size()) : 0),
                              member.used);
        else
            clock_ = member.used;
        add_use(member, cost);
        return cost;
    }

    void refund(flow& member, double charged) noexcept { add_use(member, -charged); }

    void correct(flow& member, double charged, double took, unsigned tasks) noexcept
    {
        const double each = took / tasks;
        member.estimate += (each - member.estimate) / (member.estimate > 0 ? memory : 1);
        typical_ += (each - typical_) / memory;
        add_use(member, took - charged);
        member.contest = contest_;
        // Time that nobody else wants is free, and what was owed is then forgiven.
        if (size() == (member.share_hook.is_linked() ? 1 : 0)) {
            ++contest_;
            clock_ = std::nextafter(member.used, -HUGE_VAL); // whoever comes next goes first
        }
    }

private:
    static constexpr double memory = 8; // in tasks

    struct by_use
    {
        bool operator()(const flow& a, const flow& b) const noexcept { return a.used < b.used; }
    };

    void add_use(flow& member, double seconds) noexcept
    {
        member.used += seconds / member.weight;
        if (member.share_hook.is_linked())
            reposition(ready_, member);
    }

    intrusive_multiset<flow, &flow::share_hook, by_use> ready_;
    double clock_ = 0;
    std::uint64_t contest_ = 0; // numbers the stretches in which several flows want a worker
    double typical_ = 1e-6;
};

} // namespace spillway::detail
