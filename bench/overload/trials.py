# SPDX-License-Identifier: BSL-1.0
"""Runs the contenders through a scenario, and works out what each kept."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import mean
from typing import NamedTuple

import program
from contenders import Contender
from scenarios import TICK, WARM_UP, Phase, Scenario

SWEPT_CALLERS = 1, 2, 4, 8, 16, 32, 64
FIRST_COUNTED = round(WARM_UP / TICK)


class Tick(NamedTuple):
    """As in open_loop.hpp."""
    offered: int
    refused: int
    late: int
    answered: int
    limit: int


@dataclass
class Record:
    lag_ms: float
    ticks: list[Tick]

    def counted(self, name: str) -> int:
        return sum(getattr(tick, name) for tick in self.ticks[FIRST_COUNTED:])


@dataclass
class Trial:
    name: str
    scenario: Scenario
    seed: int
    capacities: list[float] = field(default_factory=list)  # Requests a second, for each phase.
    rate: float = 0
    drift: float = 0  # The largest relative change in a measured capacity during the trial.
    records: dict[Contender, Record] = field(default_factory=dict)  # Only of those that ran.

    def by_phase(self, contender: Contender) -> Iterator[tuple[int, float]]:
        """The answers in time, and the most possible: the lesser of the offers and the capacity."""
        begin = FIRST_COUNTED
        for phase, capacity in zip(self.scenario.phases, self.capacities):
            if ticks := self.records[contender].ticks[begin:round(phase.end / TICK)]:
                yield (sum(tick.answered for tick in ticks),
                       min(sum(tick.offered for tick in ticks), capacity * TICK * len(ticks)))
                begin += len(ticks)

    def share(self, contender: Contender) -> float | None:
        if contender not in self.records:
            return None
        answered, possible = zip(*self.by_phase(contender))
        return math.fsum(answered) / math.fsum(possible)

    def share_in_worst_phase(self, contender: Contender) -> float | None:
        """A slow phase has few possible answers, so it weighs little in the whole run's share."""
        if contender not in self.records:
            return None
        return min(answers / possible for answers, possible in self.by_phase(contender) if possible)


def closed_loop_rate(trial: Trial, phase: Phase, callers: int, seconds: float) -> float:
    scenario = replace(trial.scenario, phases=[replace(phase, end=seconds)])
    loop = Contender("closed loop", "closed_loop", callers)
    [output] = program.run_together([program.settings(scenario, loop, 10_000, trial.seed)])
    if isinstance(output, int):
        raise RuntimeError(f"could not measure the capacity of {trial.name}: exit status {output}")
    return float(output)


def best_callers(trial: Trial, phase: Phase) -> int:
    return max(SWEPT_CALLERS, key=lambda callers: closed_loop_rate(trial, phase, callers, 0.7))


def set_capacities(trial: Trial, capacities: list[float]) -> None:
    if min(capacities) == 0:
        raise RuntimeError(f"{trial.name} answers nothing in time, even with no pool")
    trial.capacities = capacities
    trial.rate = trial.scenario.load * min(capacities)


def run_together(entries: list[tuple[Trial, Contender]]) -> None:
    outputs = program.run_together([program.settings(trial.scenario, who, trial.rate, trial.seed)
                                    for trial, who in entries])
    for (trial, who), output in zip(entries, outputs):
        if isinstance(output, int):
            print(f"Failed: {who.label} in {trial.name}: exit status {output}", file=sys.stderr)
            continue
        lag, *lines = output.splitlines()
        trial.records[who] = Record(float(lag), [Tick(*map(int, line.split())) for line in lines])


def run_simulated(trials: list[Trial], contenders: list[Contender]) -> None:
    """These only sleep, so all run side by side, each with a service of its own."""
    for trial in trials:
        set_capacities(trial, trial.scenario.simulated_capacities())
    run_together([(trial, contender) for trial in trials for contender in contenders])


def run_real(trial: Trial, contenders: list[Contender]) -> None:
    """The contenders take turns. The capacity is measured afresh at the sweep's best count, as the
    highest of several noisy figures is too high: once before the turns, and once after."""
    best = [(phase, best_callers(trial, phase)) for phase in trial.scenario.phases]

    def measure_capacities() -> list[float]:
        return [closed_loop_rate(trial, phase, callers, 2) for phase, callers in best]

    set_capacities(trial, measure_capacities())
    for contender in contenders:
        run_together([(trial, contender)])
    pairs = list(zip(trial.capacities, measure_capacities()))
    trial.capacities = [mean(pair) for pair in pairs]
    trial.drift = max(abs(after / before - 1) for before, after in pairs)


def worst_case(trials: list[Trial], contender: Contender) -> tuple[float, str] | None:
    """The lowest share and its scenario. Unknown unless the contender ran them all."""
    shares = [(share, trial.name) for trial in trials
              if (share := trial.share(contender)) is not None]
    return min(shares) if shares and len(shares) == len(trials) else None
