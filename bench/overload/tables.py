# SPDX-License-Identifier: BSL-1.0
"""Renders the trials as Markdown, with verdicts against the goals."""

import math
from collections.abc import Iterable
from statistics import mean

from contenders import OURS, Contender
from scenarios import MOST_THREADS, TICK
from trials import Trial, worst_case

RATIO_GOAL = 2.5
LOSS_GOAL = 0.001
TOLERATED_LAG_MS = 20
TOLERATED_DRIFT = 0.1


def table(heads: list[str], rows: Iterable[list[str]], align: str = "--:") -> str:
    lines = [heads, ["---", *[align] * (len(heads) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def percent(share: float | None) -> str:
    """Rounded down, so that a miss never reads as its goal."""
    return "not run" if share is None else f"{math.floor(100 * share)}%"


def verdict(met: bool) -> str:
    return "met" if met else "missed"


def goodput(trials: list[Trial], peers: list[Contender]) -> str:
    def row(who: Contender) -> list[str]:
        worst = worst_case(trials, who)
        return [who.label, *(percent(trial.share(who)) for trial in trials),
                f"**{percent(worst[0])}**" if worst else "not run"]

    def judged(trial: Trial) -> str:
        share, goal = trial.share(OURS), trial.scenario.goal
        return f"≥ {goal:.0%}: {'failed' if share is None else verdict(share >= goal)}"

    goals = ["Its goal", *map(judged, trials), ""]
    phases = ["Its worst phase", *(percent(t.share_in_worst_phase(OURS)) for t in trials), ""]
    return table(["Goodput", *(trial.name for trial in trials), "Worst case"],
                 [row(OURS), goals, phases, *map(row, peers)])


def comparison(trials: list[Trial], peers: list[Contender]) -> str:
    ours = worst_case(trials, OURS)
    theirs = [(worst[0], peer.label) for peer in peers if (worst := worst_case(trials, peer))]
    if not ours or not theirs:
        return "No ratio: it needs Spillway and a peer to have run every scenario."
    best, label = max(theirs)
    ratio = ours[0] / best if best else math.inf if ours[0] else 1
    return (f"Spillway's worst case is {percent(ours[0])} ({ours[1]}). The best worst case of "
            f"{len(theirs)} peers is {percent(best)} ({label}). The ratio is **{ratio:.2f}x**, "
            f"and the goal {RATIO_GOAL}x: {verdict(ratio >= RATIO_GOAL)}.")


def steady_states(trials: list[Trial]) -> str:
    def row(trial: Trial) -> list[str]:
        goal = f"< {LOSS_GOAL:.1%}"
        if not (record := trial.records.get(OURS)):
            return [trial.name, "", "", "", "", goal, "failed"]
        offered, refused, late = map(record.counted, ("offered", "refused", "late"))
        lost = (refused + late) / offered
        return [trial.name, f"{offered:,}", f"{refused:,}", f"{late:,}", f"{lost:.2%}", goal,
                verdict(lost < LOSS_GOAL)]

    heads = ["Below capacity", "Offered", "Refused", "Late", "Share of both", "Goal", "Result"]
    return table(heads, map(row, trials))


def describe(trial: Trial) -> list[str]:
    scenario = trial.scenario
    unit = {"simulated": "ms", "computation": "thousand steps", "postgres": "rows"}
    costs = ", ".join(f"{scenario.mean_cost(phase):,.0f}" for phase in scenario.phases)
    limits = [f"{scenario.slots} slots" if scenario.slots < MOST_THREADS else "",
              f"knee {scenario.knee}, thrash {scenario.thrash:.2f}" if scenario.thrash else "",
              f"{scenario.hot_rows} locked rows" if scenario.hot_rows else ""]
    return [trial.name, f"{trial.rate:,.0f}",
            ", ".join(f"{capacity:,.0f}" for capacity in trial.capacities),
            ", ".join(f"{phase.end:.1f}" for phase in scenario.phases),
            f"{costs} {unit[scenario.dependency]}", f"{scenario.variation:.2f}",
            "".join(limits) or "none", f"{1000 * scenario.patience:,.0f} ms"]


def drawn_numbers(trials: list[Trial]) -> str:
    return table(["Drawn, by phase", "Offered a second", "Capacity", "Ends at, s", "Mean cost",
                  "CV", "Contention", "Patience"], map(describe, trials), "---")


def disturbances(trials: list[Trial]) -> str:
    notes = []
    for trial in trials:
        lags = [f"{who.label} ({record.lag_ms:.0f} ms)" for who, record in trial.records.items()
                if record.lag_ms > TOLERATED_LAG_MS]
        if lags:
            notes.append(f"- {trial.name}: the load generator ran late for {'; '.join(lags)}.")
        if trial.drift > TOLERATED_DRIFT:
            notes.append(f"- {trial.name}: the measured capacity moved by {trial.drift:.0%}.")
    if notes:
        return "**Disturbed**, by the machine or a contender's own threads:\n\n" + "\n".join(notes)
    return (f"Undisturbed: each generator offered 99% of its requests within {TOLERATED_LAG_MS} ms"
            f" of their time, and no measured capacity moved by over {TOLERATED_DRIFT:.0%}.")


def report(preamble: str, overloads: list[Trial], steady: list[Trial],
           peers: list[Contender]) -> str:
    parts = [preamble]
    if overloads:
        parts += [goodput(overloads, peers), comparison(overloads, peers)]
    if steady:
        parts.append(steady_states(steady))
    parts += [drawn_numbers(overloads + steady), disturbances(overloads + steady)]
    return "\n\n".join(parts) + "\n"


def trace(trial: Trial, contender: Contender, ticks_a_line: int = 5) -> str:
    """A time series. The counts are rates a second."""
    ticks = trial.records[contender].ticks
    lines = [f"{trial.name}: {contender.label}, {percent(trial.share(contender))}",
             "  time capacity  offered  goodput  refused     late  limit at each tick"]
    for first in range(0, len(ticks), ticks_a_line):
        group, time = ticks[first:first + ticks_a_line], first * TICK
        capacity = next(capacity for phase, capacity in zip(trial.scenario.phases, trial.capacities)
                        if time < phase.end)
        rates = [mean(getattr(tick, name) for tick in group) / TICK
                 for name in ("offered", "answered", "refused", "late")]
        lines.append(f"{time:6.1f}" + "".join(f"{rate:9.0f}" for rate in (capacity, *rates))
                     + " " + "".join(f"{tick.limit:4}" for tick in group))
    return "\n".join(lines) + "\n"
