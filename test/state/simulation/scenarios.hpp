// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "scenario.hpp"

#include <algorithm>
#include <utility>

/// Each function draws one kind of scenario.
namespace simulation::draw {

/// An overloaded dependency, with clients whose patience leaves nearly every call time enough.
inline scenario overload(dice& d, const contention& limits, double work)
{
    scenario plan{.limits = limits, .work = work};
    plan.variation = work < 0.04 && d.chance(0.2) ? 1 : d.between(0.2, 0.6);
    plan.rate = d.between(1.1, 3) * limits.knee() / work;
    plan.patience = std::clamp(5 * work, 0.3, 1.0);
    plan.honours_stop = d.chance(0.8);
    plan.thread_cost = d.chance(0.5) ? d.between(0.005, 0.02) : 0;
    return plan;
}

inline scenario computation(dice& d)
{
    const contention limits{.processors = d.whole(2, 16)};
    return overload(d, limits, d.scale(0.001, 0.01));
}

inline scenario distant_service(dice& d)
{
    const contention limits{.connections = d.whole(80, 120)};
    return overload(d, limits, d.scale(0.02, 0.1));
}

inline scenario connections(dice& d)
{
    const contention limits{.connections = d.whole(4, 40)};
    return overload(d, limits, d.scale(0.005, 0.04));
}

inline scenario small_thrashing(dice& d)
{
    const contention limits{.processors = d.whole(3, 10), .thrashing = d.between(0.4, 1.5)};
    return overload(d, limits, d.scale(0.003, 0.02));
}

inline scenario large_thrashing(dice& d)
{
    const contention limits{.processors = d.whole(40, 80), .thrashing = d.between(0.4, 1.5)};
    return overload(d, limits, d.scale(0.01, 0.05));
}

/// Disturbs the middle of a run. The dependency is to be `slower` times slower then.
inline void disturb(dice& d, scenario& plan, double slower)
{
    plan.change.from = d.between(6, 10);
    plan.change.until = plan.change.from + d.between(6, 9);
    plan.change.speed = 1 / slower;
    plan.variation = d.between(0.2, 0.6);
    plan.patience = std::clamp(5 * slower * plan.work, 0.3, 1.0);
}

inline scenario slowdown_without_contention(dice& d)
{
    scenario plan = overload(d, {}, d.scale(0.005, 0.025));
    plan.rate = d.between(4, 16) / plan.work;
    disturb(d, plan, 10);
    return plan;
}

inline scenario slowdown_of_connections(dice& d)
{
    const contention limits{.connections = d.whole(4, 40)};
    scenario plan = overload(d, limits, d.scale(0.004, 0.015));
    plan.rate = d.scale(0.5, 3) * limits.knee() / plan.work;
    disturb(d, plan, 10);
    return plan;
}

inline scenario dearer_mix(dice& d)
{
    scenario plan = overload(d, {}, d.scale(0.005, 0.03));
    plan.rate = d.between(5, 30) / plan.work;
    disturb(d, plan, d.between(2, 5));
    plan.change.work = 1 / std::exchange(plan.change.speed, 1);
    return plan;
}

/// About 40 tasks a second: offered with no contention, or served by a few connections.
inline scenario low_rate(dice& d)
{
    const double rate = d.between(30, 50);
    if (d.chance(0.5)) {
        scenario plan = overload(d, {}, d.scale(0.025, 0.1));
        plan.rate = rate;
        disturb(d, plan, d.between(2, 0.3 / plan.work));
        return plan;
    }
    const contention limits{.connections = d.whole(2, 6)};
    scenario plan = overload(d, limits, limits.knee() / rate);
    disturb(d, plan, d.between(1.5, 2.5));
    return plan;
}

inline scenario any_plateau(dice& d)
{
    return d.chance(0.33) ? computation(d) : d.chance(0.5) ? connections(d) : distant_service(d);
}

inline scenario any_dependency(dice& d)
{
    return d.chance(0.6) ? any_plateau(d) : d.chance(0.5) ? small_thrashing(d) : large_thrashing(d);
}

inline scenario at_load(scenario plan, double share)
{
    plan.rate = share * plan.limits.knee() / plan.work;
    return plan;
}

inline scenario below_capacity(dice& d)
{
    const scenario plan = any_plateau(d);
    return at_load(plan, d.between(0.5, 0.8));
}

inline scenario few_slow_tasks(dice& d)
{
    scenario plan = overload(d, {}, d.scale(0.05, 0.25));
    plan.rate = d.between(20, 60);
    return plan;
}

inline scenario near_capacity(dice& d)
{
    const scenario plan = any_dependency(d);
    return at_load(plan, d.between(0.8, 1.2));
}

inline scenario thrashing_below_capacity(dice& d)
{
    const scenario plan = d.chance(0.5) ? small_thrashing(d) : large_thrashing(d);
    return at_load(plan, d.between(0.5, 0.8));
}

inline scenario surge(dice& d)
{
    scenario plan = at_load(any_dependency(d), 0.5);
    disturb(d, plan, 1);
    plan.change.rate = d.between(3, 6);
    return plan;
}

inline scenario outage(dice& d)
{
    scenario plan = any_dependency(d);
    plan.change = {.from = d.between(6, 10), .speed = 0};
    plan.change.until = plan.change.from + 2;
    return plan;
}

inline scenario paused_process(dice& d)
{
    scenario plan = any_dependency(d);
    plan.change = {.from = d.between(6, 10), .pauses_process = true};
    plan.change.until = plan.change.from + 1;
    return plan;
}

inline scenario noisy_machine(dice& d)
{
    scenario plan = any_dependency(d);
    plan.jitter = d.between(0.1, 0.3);
    return plan;
}

inline scenario no_deadlines(dice& d)
{
    scenario plan = any_dependency(d);
    plan.has_deadlines = false;
    return plan;
}

/// A queue with no places, some, or any number; and tasks that throw.
inline scenario other_queues(dice& d)
{
    scenario plan = no_deadlines(d);
    plan.patience = forever;
    plan.places = d.chance(0.33) ? 0 : d.chance(0.5) ? d.whole(10, 1000) : forever;
    plan.failing = d.chance(0.5) ? 1 : 0.3;
    return plan;
}

inline scenario closed_loop(dice& d)
{
    scenario plan = no_deadlines(d);
    plan.patience = plan.places = forever;
    plan.rate = 0;
    plan.clients = static_cast<std::size_t>(plan.limits.knee() * d.scale(1, 10));
    return plan;
}

} // namespace simulation::draw
