// SPDX-License-Identifier: BSL-1.0
//
// Callers that share an overloaded pool, in an open loop, with tasks that sleep. The peer has
// `offer(caller, task)`, which returns false for a refusal.
#pragma once

#include "harness.hpp"

#include <random>

namespace bench {

struct caller
{
    std::string tenant;
    bool is_urgent = false;
    nanoseconds task_time;
    nanoseconds mean_gap; // between calls
};

// One caller's calls, and what became of them.
class call_log
{
public:
    // The arrivals are Poisson's, and the same for every peer.
    call_log(caller who, nanoseconds length, std::size_t seed) : who_(std::move(who))
    {
        std::mt19937_64 random(seed);
        std::exponential_distribution around_one(1.0);
        for (nanoseconds due{}; due < length; due += who_.mean_gap * around_one(random))
            calls_.push_back({.due = due});
    }

    // Makes each call at its time, whatever became of the earlier ones.
    template <class Peer>
    void offer_to(Peer& peer, clock::time_point start)
    {
        for (call& next : calls_) {
            std::this_thread::sleep_until(start + next.due);
            next.made = clock::now() - start;
            next.is_taken = peer.offer(who_, [this, &next, start] {
                next.started = clock::now() - start;
                std::this_thread::sleep_for(who_.task_time);
                next.ended = clock::now() - start;
                tally::add();
            });
        }
    }

    std::size_t taken() const
    {
        return static_cast<std::size_t>(std::ranges::count_if(calls_, &call::is_taken));
    }

    double share_refused() const
    {
        return 1 - static_cast<double>(taken()) / static_cast<double>(calls_.size());
    }

    // Of the calls that were taken.
    std::vector<nanoseconds> waits() const
    {
        std::vector<nanoseconds> all;
        for (const call& each : calls_)
            if (each.is_taken)
                all.push_back(each.started - each.made);
        return all;
    }

    std::size_t ended_between(nanoseconds from, nanoseconds to) const
    {
        return static_cast<std::size_t>(std::ranges::count_if(calls_, [&](const call& each) {
            return each.is_taken && from <= each.ended && each.ended < to;
        }));
    }

    nanoseconds worker_time_between(nanoseconds from, nanoseconds to) const
    {
        nanoseconds sum{};
        for (const call& each : calls_)
            sum += std::clamp(each.ended, from, to) - std::clamp(each.started, from, to);
        return sum;
    }

private:
    // The times are from the start of the run.
    struct call
    {
        nanoseconds due{}, made{}, started{}, ended{};
        bool is_taken = false;
    };

    caller who_;
    std::vector<call> calls_;
};

// Gives each caller a thread, and returns when every task that was taken has run.
template <class Peer>
std::vector<call_log> run_callers(const settings& s, Peer& peer, const std::vector<caller>& callers)
{
    std::vector<call_log> logs;
    for (const caller& who : callers)
        logs.emplace_back(who, s.time_box(), logs.size());
    {
        const auto start = clock::now() + 2ms;
        std::vector<std::jthread> threads;
        for (call_log& log : logs)
            threads.emplace_back([&] { log.offer_to(peer, start); });
    }
    std::size_t taken = 0;
    for (const call_log& log : logs)
        taken += log.taken();
    tally::wait_for(taken);
    return logs;
}

// A caller that asks for `load` times what the workers can do.
inline caller caller_at(const settings& s, double load, std::string tenant, bool is_urgent = false)
{
    require(s.sleep_us > 0, "sleep_us must not be 0");
    const nanoseconds task_time = std::chrono::microseconds(s.sleep_us);
    return {std::move(tenant), is_urgent, task_time,
            task_time / (load * static_cast<double>(s.workers))};
}

// Throughput and worker time are measured from here, when the queue has filled.
inline nanoseconds warm_up(const settings& s)
{
    return s.time_box() / 10;
}

inline void report_throughput(const settings& s, const std::vector<call_log>& logs)
{
    std::size_t ended = 0;
    for (const call_log& log : logs)
        ended += log.ended_between(warm_up(s), s.time_box());
    require(ended > 0, "no task ended in time");
    report_per(ended, "time", s.time_box() - warm_up(s));
}

inline void report_service(const std::string& name, const call_log& log)
{
    require(log.taken() > 0, "every " + name + " call was refused");
    report(name + "_refused", log.share_refused());
    report_percentiles(log.waits(), name + "_");
}

// The urgent calls are the noisy tenant's own, so that only their priority helps them.
template <class Peer>
void noisy_tenant(const settings& s, Peer& peer, bool is_alone)
{
    std::vector callers{caller_at(s, 10, "noisy")};
    if (!is_alone)
        callers.insert(callers.end(),
                       {caller_at(s, 0.1, "quiet"), caller_at(s, 0.1, "noisy", true)});
    const std::vector<call_log> logs = run_callers(s, peer, callers);
    report_throughput(s, logs);
    if (!is_alone) {
        report_service("quiet", logs[1]);
        report_service("urgent", logs[2]);
    }
}

// Both call equally often, so a pool that shares by the count of tasks gives one ten times the
// time.
template <class Peer>
void unequal_tenants(const settings& s, Peer& peer)
{
    const caller cheap = caller_at(s, 2, "cheap");
    const caller dear{"dear", false, cheap.task_time * 10, cheap.mean_gap};
    const std::vector<call_log> logs = run_callers(s, peer, {cheap, dear});
    const auto [less, more] = std::minmax({logs[0].worker_time_between(warm_up(s), s.time_box()),
                                           logs[1].worker_time_between(warm_up(s), s.time_box())});
    require(less > 0ns, "a tenant had no worker time");
    report("imbalance", more / less - 1);
}

// The peer is made only for these workloads.
template <class Peer>
bool run_sharing(const settings& s)
{
    if (s.workload == "noisy_tenant" || s.workload == "noisy_tenant_alone") {
        Peer peer(s);
        noisy_tenant(s, peer, s.workload == "noisy_tenant_alone");
    } else if (s.workload == "unequal_tenants") {
        Peer peer(s);
        unequal_tenants(s, peer);
    } else {
        return false;
    }
    return true;
}

} // namespace bench
